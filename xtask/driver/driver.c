// A stand-in for NVIDIA's driver, with the calls of its "CUDA Driver API" that Sheaf makes. `kernels.c` is the translated PTX.
//
// Invariant: what would fault on a card ends the process: an address outside the card's memory, or one that is misaligned.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tgmath.h>

typedef _Bool pred;
typedef uint8_t u8, b8;
typedef uint16_t u16, b16;
typedef uint32_t u32, b32;
typedef uint64_t u64, b64;
typedef unsigned __int128 u128;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

enum { OUT_OF_MEMORY = 2, NOT_FOUND = 500, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };
static const u64 MEMORY = 128 << 20, ADDRESSES = 1ull << 36;

// Addresses are never given out twice, and a gap that cannot be read follows each allocation.
static u64 first, next, used;
static __thread u64 thread, threads, block, stack;
static __thread void *current;
extern u8 __start_constants[], __stop_constants[];

static void fail(const char *cause, u64 address) {
    fprintf(stderr, "driver: %s (%#lx)\n", cause, address);
    abort();
}

static u64 checked(u64 address, u64 bytes) {
    int is_local = address >= (u64)__builtin_frame_address(0) && address < stack;
    int is_constant = address >= (u64)__start_constants && address < (u64)__stop_constants;
    if (address - first >= ADDRESSES && !is_local && !is_constant) fail("an address is not the card's", address);
    if (address & (bytes - 1)) fail("an address is misaligned", address);
    return address;
}

static float as_f32(u64 word) { return (union { u32 bits; float real; }){word}.real; }
static double as_f64(u64 word) { return (union { u64 bits; double real; }){word}.real; }
// A card's NaN has other bits than a processor's.
static u64 of_f32(float real) { return real != real ? 0x7fffffff : (union { float real; u32 bits; }){real}.bits; }
static u64 of_f64(double real) { return (union { double real; u64 bits; }){real}.bits; }
static double least(double a, double b) { return a != a || b < a || (a == b && signbit(b)) ? b : a; }
static long double saturated(long double real, long double low, long double high) {
    return real != real ? 0 : real < low ? low : real > high ? high : real;
}

static u64 reversed(u64 word) {
    u64 result = 0;
    for (int bit = 0; bit < 64; bit++) result = result << 1 | (word >> bit & 1);
    return result;
}

static u32 permuted(u64 low, u64 high, u32 choices) {
    u32 result = 0;
    for (int at = 0; at < 4; at++, choices >>= 4) {
        s8 byte = (high << 32 | low) >> 8 * (choices & 7);
        result |= (u32)(u8)(choices & 8 ? byte >> 7 : byte) << 8 * at;
    }
    return result;
}

#include "kernels.c"

static int bound(void) {
    if (!current) fail("this thread has no context", 0);
    return 0;
}

int cuInit(u32 flags) {
    first = next = (u64)mmap(0, ADDRESSES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return 0;
}

int cuDeviceGet(int *device, int ordinal) { return *device = 0; }
int cuDeviceGetName(char *name, int room, int device) { return snprintf(name, room, "a stand-in driver") < 0; }
int cuDeviceGetAttribute(int *value, int which, int device) {
    *value = which == CAPABILITY_MAJOR ? 7 : which == CAPABILITY_MINOR ? 5 : 0;
    return 0;
}
int cuDevicePrimaryCtxRetain(void **context, int device) { return *context = &first, 0; }
int cuCtxGetCurrent(void **context) { return *context = current, 0; }
int cuCtxSetCurrent(void *context) { return current = context, 0; }
int cuCtxSynchronize(void) { return bound(); }
int cuModuleLoadData(void **module, const char *image) {
    if (!strstr(image, ".visible .entry")) fail("that is not PTX", 0);
    return *module = dlopen("libcuda.so", RTLD_NOW), bound();
}
int cuModuleGetFunction(void **function, void *module, const char *name) {
    char symbol[64];
    snprintf(symbol, sizeof symbol, "kernel_%s", name);
    return (*function = dlsym(module, symbol)) ? bound() : NOT_FOUND;
}
int cuMemGetInfo_v2(u64 *free, u64 *total) { return *free = MEMORY - used, *total = MEMORY, bound(); }

// Its size is kept before it.
int cuMemAlloc_v2(u64 *address, u64 bytes) {
    if (used + bytes > MEMORY) return OUT_OF_MEMORY;
    u64 *start = (u64 *)next, span = (256 + bytes + 4095) & ~4095ull;
    mprotect(start, span, PROT_READ | PROT_WRITE);
    memset(start, 0xa5, span);
    *start = bytes, *address = next + 256, next += span + 4096, used += bytes;
    return bound();
}
int cuMemFree_v2(u64 address) {
    u64 *start = (u64 *)(address - 256), bytes = *start;
    mmap(start, 256 + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    return used -= bytes, bound();
}
int cuMemsetD8_v2(u64 to, u8 value, u64 bytes) { return memset((void *)checked(to, 1), value, bytes), bound(); }
int cuMemcpyHtoD_v2(u64 to, void *from, u64 bytes) { return memcpy((void *)checked(to, 1), from, bytes), bound(); }
int cuMemcpyDtoH_v2(void *to, u64 from, u64 bytes) { return memcpy(to, (void *)checked(from, 1), bytes), bound(); }

// Blocks run at once, on all cores.
int cuLaunchKernel(void (*kernel)(void *, void *, void *, void *, void *), u32 blocks, u32 y, u32 z, u32 size, u32 size_y,
                   u32 size_z, u32 shared, void *stream, void **parameters, void **extra) {
#pragma omp parallel for schedule(dynamic)
    for (u32 number = 0; number < blocks; number++) {
        stack = (u64)__builtin_frame_address(0), block = number, threads = size;
        for (thread = 0; thread < size; thread++) kernel(parameters[0], parameters[1], parameters[2], parameters[3], parameters[4]);
    }
    return bound();
}
