// The values of terms at a few fixed points. Most claims that rules ask about are false, and a
// point that shows so is far cheaper than a failed proof. Samples only ever spare a proof; they
// never decide one, so their arithmetic may wrap.
#pragma once

#include <array>
#include <vector>

#include "core/ir/term.h"

namespace pleat {

// Terms taller than this are opaque to the analyses, which keeps their recursion shallow.
inline constexpr int tallest_analysed = 500;

class Samples {
public:
    static constexpr int count = 8;
    using Points = uint8_t;  // One bit a point.
    static constexpr Points all_points = 0xff;

    // Where `op(a, b)` fails, for a comparison. No points, if the terms are too tall to sample.
    Points failures(Op comparison, Term a, Term b);
    Points failures(Term condition);

private:
    using Values = std::array<int64_t, count>;

    uint32_t slot(Term term);
    Values sample(Term term);
    Values sample_index(Term term);

    std::vector<uint32_t> slots_;  // By term id; 0 for none yet.
    std::vector<Values> values_{1};
};

}  // namespace pleat
