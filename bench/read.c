// Opens, stats and reads the files 1.txt to COUNT.txt of a directory: the least that a plan must do.

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc != 3 || chdir(argv[1]) != 0) return 2;
    for (int n = 1, count = atoi(argv[2]); n <= count; n++) {
        char name[32], text[4096];
        struct stat found;
        snprintf(name, sizeof name, "%d.txt", n);
        int file = open(name, O_RDONLY);
        if (file < 0 || fstat(file, &found) != 0) return 1;
        if (read(file, text, sizeof text) != found.st_size) return 1;
        close(file);
    }
    return 0;
}
