// What the stages that have no storage stand for.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "core/compile/pass.h"

namespace pleat {

// A chain of stencils that are all inlined grows with the square of its length, or worse.
inline constexpr size_t most_inlined_terms = 1'000'000;

// It simplifies under the facts in scope and keeps the results, so those must not change meanwhile.
class StageInliner {
public:
    explicit StageInliner(Compilation& compilation);

    bool inlines(Term array) const { return written_.contains(array); }
    // From now on, reads of the stage stay.
    void keep(Term stage) { written_.erase(stage); }
    // Neither reads an inlined stage. They raise `Error` past `most_inlined_terms`.
    const Define& definition(Term stage);
    Term expanded(Term term);

private:
    Term value_at(const Define& stage, Terms coordinates);
    Term rebuilt(Term term, Terms operands);

    Compilation& compilation_;
    Canonicaliser canonical_;
    size_t terms_before_;
    TermMap<Term> written_;
    TermMap<Define> expanded_;
    TermMap<boost::unordered_flat_map<Term, Term, std::hash<Term>>> by_shift_;
};

}  // namespace pleat
