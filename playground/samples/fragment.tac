# a and b are inputs. What it leaves
# in x and y is its result.
(1) t1 = a * b
(2) t2 = 2 + 3
(3) x = t1 + t2
(4) if x > 40 goto (8)
(5) t3 = a * b
(6) y = t3 - 1
(7) goto (10)
(8) t4 = a * b
(9) y = t4 + 1
(10) y = y * 1
