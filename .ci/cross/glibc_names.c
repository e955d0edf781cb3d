/* Lets a CPython that was built for glibc run on musl, by giving musl's functions glibc's names.
 * The *_chk functions are glibc's checked ones, whose extra arguments are dropped here. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PRINTS(call) \
    { va_list rest; va_start(rest, form); int length = call; va_end(rest); return length; }

int __finite(double x) { return isfinite(x); }
int __isinf(double x) { return isinf(x); }
int __isinff(float x) { return isinf(x); }
int __isnan(double x) { return isnan(x); }
int __isnanf(float x) { return isnan(x); }
long __fdelt_chk(long file) { return file / 64; }
int __open64_2(const char *path, int flags) { return open(path, flags); }
int posix_fallocate64(int file, off_t start, off_t n) { return posix_fallocate(file, start, n); }
char *__realpath_chk(const char *path, char *real) { return realpath(path, real); }
char *__strdup(const char *text) { return strdup(text); }
char *__strcpy_chk(char *to, const char *from) { return strcpy(to, from); }
char *__strcat_chk(char *to, const char *from) { return strcat(to, from); }
void *__rawmemchr(const void *from, int byte) { return memchr(from, byte, (size_t)-1 / 2); }
void *__memcpy_chk(void *to, const void *from, size_t n) { return memcpy(to, from, n); }
void *__memmove_chk(void *to, const void *from, size_t n) { return memmove(to, from, n); }
void *__memset_chk(void *to, int byte, size_t n) { return memset(to, byte, n); }
void *__sched_cpualloc(size_t n) { return CPU_ALLOC(n); }
void __sched_cpufree(void *set) { free(set); }
int __printf_chk(int _, const char *form, ...) PRINTS(vprintf(form, rest))
int __fprintf_chk(FILE *to, int _, const char *form, ...) PRINTS(vfprintf(to, form, rest))
int __sprintf_chk(char *to, int _, size_t room, const char *form, ...)
    PRINTS(vsprintf(to, form, rest))
int __snprintf_chk(char *to, size_t n, int _, size_t room, const char *form, ...)
    PRINTS(vsnprintf(to, n, form, rest))
int __vfprintf_chk(FILE *to, int _, const char *form, va_list rest) {
    return vfprintf(to, form, rest);
}
int __vsnprintf_chk(char *to, size_t n, int _, size_t room, const char *form, va_list rest) {
    return vsnprintf(to, n, form, rest);
}
int backtrace(void) { return 0; }
int dladdr1(void) { return 0; }

/* musl reports only the part of the main stack that is in use, so CPython must not ask. */
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes) { return -1; }
