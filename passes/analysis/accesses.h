// Dependence analysis: each access of a statement as a formula, and whether two can meet.
#pragma once

#include <set>

#include "core/compile/pass.h"

namespace pleat {

// It touches those coordinates, or that one position, for some values of its stand-ins at which
// the condition holds. They stand for inner variables, lanes and values from memory, and are its
// own.
struct ElementAccess {
    Term array;
    bool is_write = false;
    std::vector<Term> coordinates;
    Term condition;
};

// In loop IR or flat IR. Storage that is inside the statement is left out, unless it is an alias.
std::vector<ElementAccess> accesses_of(Term statement);

// Knows which arrays share memory, and which coordinates share a slot.
class Overlaps {
public:
    // By the declarations in the pipeline, and in the statements that are not part of it yet.
    Overlaps(Compilation& compilation, std::vector<Term> statements);
    // False only if the oracle proves otherwise, under the facts in scope.
    bool can_meet(const ElementAccess& a, const ElementAccess& b) const;

private:
    Compilation& compilation_;
    std::set<std::string_view> aliased_;
    std::set<std::pair<uint32_t, int64_t>> folded_;  // An array's id, and a dimension.
};

}  // namespace pleat
