# Starting a program whose `main` is not C's.

global rt.argument_count
global rt.arguments

func rt.refuse(message: str, detail) {
    call rt.to_stderr()
    call rt.print_literal(message)
    call rt.print_str(detail)
    call rt.put('\n')
    call rt.exit(2)
}

func rt.expect_arguments(count, may_read, usage: str) {
    if rt.argument_count == count goto done
    ifFalse may_read goto refuse
    if rt.argument_count == 0 goto done
refuse:
    call rt.refuse(usage, 0)
done:
}

func rt.argument(index, parser, complaint: str) {
    if rt.argument_count goto given
    call rt.next_word()
    text = rt.word
    goto parse
given:
    offset = index * 8
    text = load i64 rt.arguments + offset
parse:
    value = call *parser(text)
    ifFalse rt.is_malformed goto done
    call rt.refuse(complaint, text)
done:
    return value
}

func rt.start(argc: i32, argv, body) {
    count = (int) argc
    rt.argument_count = count - 1
    rt.arguments = argv + 8
    call rt.run(body)
}
