// Which part of an array a statement touches, as boxes in terms of its free variables.
#pragma once

#include "core/compile/pass.h"
#include "core/reason/bounds.h"

namespace pleat {

using Box = std::vector<Bounds>;

// Nothing is touched in the box unless the condition holds.
struct Touch {
    Term condition;
    Box box;
    // Whether some access reaches each side of the box. Only `judged_footprint` says.
    bool is_tight = true;
};

enum class Accesses : uint8_t { Reads = 1, Writes = 2, Both = 3 };

// The boxes may be larger than what is touched, never smaller. The bounds are simplified under the
// facts in scope.
std::vector<Touch> footprint(Compilation& compilation, Term statement, Term array, Accesses access);
// The same for reads and writes, at the further cost of finding which boxes are tight.
std::vector<Touch> judged_footprint(Compilation& compilation, Term statement, Term array);

// One box around all of that. Empty if the statement has no such access.
std::optional<Box> footprint_box(Compilation& compilation, Term statement, Term array,
                                 Accesses access);

// Empty if a side of the box has no bound.
std::optional<Region> region_of(Compilation& compilation, const Box& box);

// Whether all that is touched certainly lies in the range, along one dimension.
bool stays_within(Compilation& compilation, const std::vector<Touch>& touches, size_t dimension,
                  Range range, Tier up_to = Tier::Facts);

// Which statements mention an array. Each is looked at once, however often it is asked about.
class Mentions {
public:
    explicit Mentions(Term array) : array_(array) {}
    bool in(Term term);

private:
    Term array_;
    TermMap<bool> known_;
};

}  // namespace pleat
