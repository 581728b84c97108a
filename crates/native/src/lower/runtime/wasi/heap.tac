# The heap. A block's size is rounded up to one of eight in each doubling, and each size has a list of free
# blocks. The 8 bytes before a block hold the offset of that list and the size, and its first the next free
# one.

extern c.memory.grow(pages: i32): i32

data rt.free_lists = {zero 2048}
global rt.heap_next               # from here to `rt.heap_end` nothing has been used
global rt.heap_end

# Adds at least `size` bytes to the heap, and says whether it could. Growing is slow, so it asks for more.
func rt.grow(size) {
    needed = size + 0x10007
    needed = needed >> 16
    pages = rt.heap_end >> 18
    pages = pages max needed
again:
    count = (i32) pages
    first = call c.memory.grow(count)
    if first >= 0 goto grown
    if pages == needed goto refused
    pages = needed
    goto again
grown:
    start = (int) first
    start = start << 16
    if start == rt.heap_end goto joined
    rt.heap_next = start + 8
joined:
    size = pages << 16
    rt.heap_end = start + size
    return 1
refused:
}

# A block that is aligned to 16, or 0.
func rt.take(size, is_zeroed) {
    if size ugt 0xefff0000 goto none
    last = size + 7
    shift = clz last
    shift = 60 - shift
    shift = shift max 4
    units = last >> shift
    units = units + 1
    list = shift - 4
    list = list << 3
    list = list + units
    list = list << 3
    block = load i64 rt.free_lists + list
    if block == 0 goto fresh
    following = load i64 block
    store i64 rt.free_lists + list, following
    ifFalse is_zeroed goto done
    if size > 128 goto fill       # `memory.fill` is slow to start
clear:
    last = last - 8
    if last < 0 goto done
    offset = last & -8
    store i64 block + offset, 0
    goto clear
fill:
    memfill block, 0, size
done:
    return block
fresh:
    size = units << shift
    room = rt.heap_end - rt.heap_next
    if size <= room goto cut
    has_grown = call rt.grow(size)
    ifFalse has_grown goto none
cut:
    start = rt.heap_next
    rt.heap_next = start + size
    header = size << 32
    header = header | list
    store i64 start, header
    block = start + 8
    return block
none:
}

func libc.malloc(size) {
    block = call rt.take(size, 0)
    return block
}

func libc.calloc(count, size) {
    either = count | size
    if either ugt 0xffffffff goto none
    total = count * size
    block = call rt.take(total, 1)
    return block
none:
}

func libc.free(block) {
    if block == 0 goto done
    start = block - 8
    narrow = load i32 start
    list = (int) narrow
    following = load i64 rt.free_lists + list
    store i64 block, following
    store i64 rt.free_lists + list, block
done:
}

func libc.realloc(old, size) {
    room = 0
    if old == 0 goto move
    start = old - 8
    header = load i64 start
    room = header ushr 32
    room = room - 8
    if size ugt room goto move
    return old
move:
    new = call libc.malloc(size)
    if new == 0 goto done
    memcopy new, old, room
    call libc.free(old)
done:
    return new
}
