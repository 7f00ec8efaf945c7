// The values of terms at a few fixed points. Most claims that rules ask about are false, and a
// point that shows so is far cheaper than a failed proof. Samples only ever spare a proof; they
// never decide one, so their arithmetic may wrap.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "core/term/term.h"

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

    // Moves an `index` variable into `low..=high`, where a null `high` is no bound. Facts would
    // otherwise rule out nearly every point.
    void confine(Term variable, Term low, Term high);

    // The terms whose values are remembered.
    size_t size() const { return sampled_.size(); }
    void forget();

private:
    using Values = std::array<int64_t, count>;

    uint32_t slot(Term term) {
        return term.id() < slots_.size() && slots_[term.id()] != 0 ? slots_[term.id()]
                                                                   : new_slot(term);
    }
    uint32_t new_slot(Term term);
    Values sample(Term term);
    Values sample_index(Term term);

    std::vector<uint32_t> slots_;  // By term id; 0 for none yet.
    std::vector<Values> values_{1};
    std::vector<Term> sampled_{1};  // By slot.
    std::unordered_map<Term, Values> confined_;
};

}  // namespace pleat
