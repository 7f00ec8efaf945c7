// The variables of a statement pattern that are not single values or statements.
#pragma once

#include <string_view>
#include <vector>

#include "core/elaborate/elaborate.h"

namespace pleat {

// Lowering may keep several versions of an array in one piece of storage, which adds a dimension.
inline constexpr size_t max_pattern_rank = max_rank + 1;

// Stands for every lane count in the terms of a vector rule.
inline constexpr int pattern_lanes = 2;

// The type of `name...` in a block.
inline constexpr Type run_type{Elem::Statement, 0};
inline bool is_run(Term term) {
    return term.is(Op::Var) && term.type() == run_type;
}

// While it lives, each name that the pattern uses as an array is one, of the rule's type.
class ArrayVariables {
public:
    // Without `Subscripts::Count`, `f[i]` is left to be an operation on an array value.
    enum class Subscripts : bool { Ignore, Count };

    ArrayVariables(Elaborator& names, NodeId pattern, Elem elem, Subscripts subscripts);
    ~ArrayVariables();
    ArrayVariables(const ArrayVariables&) = delete;
    ArrayVariables& operator=(const ArrayVariables&) = delete;

private:
    Elaborator& names_;
    std::vector<std::string_view> bound_;
};

}  // namespace pleat
