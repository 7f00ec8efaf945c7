// The standard passes, in the order in which they run. docs/passes.md shows each at work.
#pragma once

#include "core/compile/pass.h"

namespace pleat {

void combine(Compilation& compilation);
void inline_stages(Compilation& compilation);
void fuse(Compilation& compilation);
void build_loops(Compilation& compilation);
void check_bounds(Compilation& compilation);
void check_overflow(Compilation& compilation);
void slide(Compilation& compilation);
void fold_storage(Compilation& compilation);
void ring_buffers(Compilation& compilation);
void fork_async(Compilation& compilation);
void split_tuples(Compilation& compilation);
void flatten(Compilation& compilation);
void hoist_storage(Compilation& compilation);
void fill_registers(Compilation& compilation);
void partition_loops(Compilation& compilation);
void check_requests(Compilation& compilation);
void join_vector_loops(Compilation& compilation);
void relax_atomics(Compilation& compilation);
void carry_windows(Compilation& compilation);
void straighten_lanes(Compilation& compilation);
void mask_tails(Compilation& compilation);
void unroll(Compilation& compilation);
void vectorize(Compilation& compilation);
void fast_math(Compilation& compilation, Ruleset rules);
void carry_loads(Compilation& compilation);

// What takes IR of the given level to what the backend needs.
std::vector<Pass> standard_passes(Level from = Level::Arrays);

// Those, and each shipped ruleset, by name. Raises `Error` for an unknown one.
Pass pass_named(std::string_view name);

}  // namespace pleat
