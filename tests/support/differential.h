// Runs a pipeline as written, after each pass, and as machine code.
#pragma once

#include "backend/backend.h"
#include "core/compile/pass.h"
#include "tests/support/random.h"

namespace pleat::test {

Array random_array(Random& random, Elem elem, const std::vector<int64_t>& shape);

struct Comparison {
    std::string fault;    // A wrong result, or IR that is ill formed or does not read back.
    std::string refusal;  // The compiler's error, if it gave one.
    std::string failure;  // The compiled code's.
    Location at_fault;    // The place of either.
    std::string reference_failure;
    std::map<std::string, std::string> ir;  // By pass. Of two runs of a pass, the later.
    std::vector<Remark> remarks;
    std::map<std::string, ArrayCounts> counts;
    Arrays outputs;
};

struct ComparisonOptions {
    std::vector<std::string> without;
    // If set, only the IR after the pass of this number is read back from text, nothing is counted,
    // and a schedule that repeats too much work for the interpreter counts as refused. An odd
    // number also gives the machine masks.
    std::optional<size_t> quick;
    TargetTraits target{};
};

Comparison compare_levels(const Pipeline& source, const Arrays& inputs,
                          const ComparisonOptions& options);

}  // namespace pleat::test
