extern int ours;
short theirs = -2;
char their_bytes[] = "abc";

int c_reads(void) {
    return ours * 100 + theirs * 11;
}
