#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

namespace pleat::runtime {

inline constexpr size_t huge_page = size_t{2} << 20;

// A kernel that streams through small pages spends up to a fifth of its time on finding them.
inline void ask_for_huge_pages(char* memory, size_t size) {
    if (size < 2 * huge_page) return;
    const size_t lead = -reinterpret_cast<uintptr_t>(memory) % huge_page;
    madvise(memory + lead, (size - lead) / huge_page * huge_page, MADV_HUGEPAGE);
}

}  // namespace pleat::runtime
