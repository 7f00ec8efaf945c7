#pragma once

namespace pleat {

// What passes know of the processor. The defaults are those of x86-64 with AVX2.
struct TargetTraits {
    int vector_registers = 16;
    int vector_bytes = 32;
    bool has_fma = true;       // Whether one instruction multiplies and adds.
    bool has_masks = false;    // Whether a load or store of any type can leave lanes out for free.
    int preferred_bytes = 32;  // With masks. Some processors slow down at their full width.
};

inline constexpr int cache_line_bytes = 64;

}  // namespace pleat
