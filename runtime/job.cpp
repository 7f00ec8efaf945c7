// Calls, errors and memory.
#include "runtime/job.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runtime/huge_pages.h"

namespace {

constexpr size_t alignment = 64;
// No machine has this much, and positions within it cannot overflow.
constexpr int64_t largest_allocation = int64_t{1} << 48;

// The C library keeps a freed block of less for the next request.
constexpr size_t largest_reused = size_t{32} << 20;

// The block that `default_allocate` cut the memory from.
void*& block_of(void* memory) {
    return static_cast<void**>(memory)[-1];
}

// `aligned_alloc` takes several times as long, which shows where each row has storage of its own.
// Large arrays come fresh from the kernel, where a fault for each small page costs more than
// filling it.
void* default_allocate(size_t size) {
    const size_t unit = size < largest_reused ? alignment : pleat::runtime::huge_page;
    size = (size + unit - 1) / unit * unit;
    char* block = static_cast<char*>(std::malloc(size + unit));
    if (block == nullptr) return nullptr;
    char* memory = block + (unit - reinterpret_cast<uintptr_t>(block) % unit);
    block_of(memory) = block;
    pleat::runtime::ask_for_huge_pages(memory, size);
    return memory;
}

std::atomic<void* (*)(size_t)> allocate_hook{default_allocate};
std::atomic<void (*)(void*)> release_hook{std::free};
std::atomic<void (*)(const char*)> error_hook{nullptr};

thread_local decltype(pleat_job::message) last_error{};

void fail_for_memory(pleat_job* job, const char* name, const char* problem) {
    decltype(pleat_job::message) message{};
    std::snprintf(message.data(), message.size(), "the storage for '%s' %s", name, problem);
    pleat_fail(job, PLEAT_OUT_OF_MEMORY, message.data(), nullptr);
}

}  // namespace

const char* pleat_last_error(void) {
    return last_error.data();
}

void pleat_set_error_handler(void (*handler)(const char*)) {
    error_hook = handler;
}

void pleat_set_allocator(void* (*allocate)(size_t), void (*release)(void*)) {
    allocate_hook = allocate != nullptr ? allocate : default_allocate;
    release_hook = release != nullptr ? release : std::free;
}

int pleat_call(pleat_body body, void* const* arguments) {
    pleat_job job;
    body(&job, arguments);
    for (void* copy : job.copies) pleat_release(copy);
    if (job.status == PLEAT_OK) return PLEAT_OK;
    last_error = job.message;
    if (const auto handler = error_hook.load()) handler(last_error.data());
    return job.status;
}

bool pleat_job::fail(int failure, const char* text, const int64_t* values) {
    if (int expected = PLEAT_OK; !status.compare_exchange_strong(expected, failure)) return false;
    constexpr size_t longest_number = 21;
    for (size_t length = 0; *text != '\0' && length + longest_number < message.size();) {
        if (values != nullptr && std::strncmp(text, "{}", 2) == 0) {
            length += std::snprintf(&message[length], longest_number, "%" PRId64, *values++);
            text += 2;
        } else {
            message[length++] = *text++;
        }
    }
    return true;
}

void* pleat_allocate(pleat_job* job, const char* name, int64_t element_bytes, int64_t rank,
                     const int64_t* extents) {
    int64_t bytes = element_bytes;
    const bool is_empty =
        std::any_of(extents, extents + rank, [](int64_t extent) { return extent <= 0; });
    for (int64_t d = 0; d < rank && !is_empty; d++) {
        if (__builtin_mul_overflow(bytes, extents[d], &bytes) || bytes > largest_allocation) {
            fail_for_memory(job, name, "is too large: its size overflows");
            return nullptr;
        }
    }
    void* memory = allocate_hook.load()(bytes);
    if (memory == nullptr) fail_for_memory(job, name, "could not be allocated: out of memory");
    return memory;
}

void pleat_release(void* memory) {
    release_hook.load()(allocate_hook.load() == default_allocate ? block_of(memory) : memory);
}

const void* pleat_distinct(pleat_job* job, const char* name, const void* input, int64_t input_bytes,
                           const void* output, int64_t output_bytes) {
    const auto from = reinterpret_cast<intptr_t>(input);
    const auto to = reinterpret_cast<intptr_t>(output);
    const bool overlaps = input_bytes > 0 && output_bytes > 0 &&
                          (from < to ? to - from < input_bytes : from - to < output_bytes);
    // An empty array may be null, but null means failure here.
    if (!overlaps) return input != nullptr ? input : job;
    void* copy = pleat_allocate(job, name, 1, 1, &input_bytes);
    if (copy == nullptr) return nullptr;
    job->copies.push_back(copy);
    return std::memcpy(copy, input, input_bytes);
}

void pleat_lock(pleat_job* job) {
    job->atomic_section.lock();
}
void pleat_unlock(pleat_job* job) {
    job->atomic_section.unlock();
}

void pleat_count_storage(pleat_counters* counters, int64_t elements) {
    const int64_t live = counters->live += elements;
    int64_t peak = counters->peak;
    while (live > peak && !counters->peak.compare_exchange_weak(peak, live)) {
    }
}
