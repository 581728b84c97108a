; As a compiler writes it before it
; optimises: every variable in memory.
define i32 @main() {
entry:
  %sum = alloca i32
  %i = alloca i32
  store i32 0, ptr %sum
  store i32 1, ptr %i
  br label %test
test:
  %now = load i32, ptr %i
  %more = icmp sle i32 %now, 10
  br i1 %more, label %body, label %done
body:
  %old = load i32, ptr %sum
  %new = add i32 %old, %now
  store i32 %new, ptr %sum
  %next = add i32 %now, 1
  store i32 %next, ptr %i
  br label %test
done:
  %result = load i32, ptr %sum
  ret i32 %result
}
