// Preloaded into the gateway, this makes every sync 10 ms slower, as on an SD card.
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int file) {
  usleep(10000);
  return syscall(SYS_fsync, file);
}

int fdatasync(int file) {
  usleep(10000);
  return syscall(SYS_fdatasync, file);
}
