/* Carries out the job in the file JOB_FILE whenever its size comes on the socket that is the
 * standard input, and answers with a byte. It is built for AArch64. */
#include "support/job.h"

#include <sys/mman.h>
#include <unistd.h>

int main(void) {
  for (size_t size; read(STDIN_FILENO, &size, sizeof size) == sizeof size;) {
    job *j = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, JOB_FILE, 0);
    if (j == MAP_FAILED)
      return 1;
    job_run(j);
    if (munmap(j, size) || write(STDIN_FILENO, "", 1) != 1)
      return 1;
  }
  return 0;
}
