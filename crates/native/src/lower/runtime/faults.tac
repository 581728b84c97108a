# Ending the program, well or badly. A `place` is a text such as `prog.c:40`.

global rt.is_unwinding
global rt.thrown
global rt.thrown_place
global rt.thrown_printer

func rt.exit(status) {
    call rt.flush()
    low = (i32) status
    call c.exit(low)
}

# Says `message`, and then `value` by `printer`.
func rt.fault_with(place, message: str, printer, value) {
    call rt.to_stderr()
    call rt.print_literal("fault: ")
    if place == 0 goto unplaced
    call rt.print_str(place)
    call rt.print_literal(": ")
unplaced:
    call rt.print_literal(message)
    call *printer(value)
    call rt.put('\n')
    call rt.exit(70)
}

func rt.fault(place, message: str) {
    call rt.fault_with(place, message, rt.print_str, 0)
}
