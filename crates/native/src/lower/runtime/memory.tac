# The heap, for cells and for `alloca`.

func rt.alloc(cells, place) {
    if cells < 0 goto refuse
    count = cells max 1
    address = call c.calloc(count, 8)
    if address == 0 goto refuse
    return address
refuse:
    call rt.fault_with(place, "cannot allocate this many cells: ", rt.print_int, cells)
}

# In a program that frees nothing, small objects are cut from a chunk, up to `rt.limit`.
global rt.next
global rt.limit

func rt.new_chunk(place) {
    cells = 0x20000
    rt.next = call rt.alloc(cells, place)
    rt.limit = rt.next + cells
}

# The 16 bytes before each block of `alloca` hold the address of the one before it.
func rt.alloca(size, previous, place) {
    if size < 0 goto refuse
    total = size + 16
    header = call c.malloc(total)
    if header == 0 goto refuse
    store i64 header, previous
    block = header + 16
    return block
refuse:
    call rt.fault_with(place, "cannot allocate this many bytes: ", rt.print_int, size)
}

# Frees from `block` back to `oldest`, or all if that is none of them. Gives the newest that is left.
func rt.release(block, oldest) {
next:
    if block == 0 goto done
    is_last = block == oldest
    header = block - 16
    block = load i64 header
    call c.free(header)
    ifFalse is_last goto next
done:
    return block
}
