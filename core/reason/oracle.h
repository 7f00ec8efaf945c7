// Answers questions about terms under the facts in scope: by cheap reasoning first, then by Z3.
// Answers are cached, and depend only on the questions asked. Z3 starts when it is first needed.
#pragma once

#include <map>

#include "core/logic/solver.h"
#include "core/reason/monotonicity.h"

namespace pleat {

enum class Tier : uint8_t { Facts, Solver };
inline std::string_view name_of(Tier tier) {
    return tier == Tier::Facts ? "facts" : "Z3";
}

struct Proof {
    Verdict verdict = Verdict::Unknown;
    Tier tier = Tier::Facts;
    Assignment counterexample;

    explicit operator bool() const { return verdict == Verdict::Yes; }
};

struct OracleCounts {
    int by_facts = 0;
    int by_solver = 0;
    int from_cache = 0;
};

class Oracle {
public:
    Facts& facts() { return facts_; }
    const OracleCounts& counts() const { return counts_; }

    // Whether the claim holds in every lane, for all values that satisfy the facts.
    Proof prove(Term claim);
    bool holds(Term claim, Tier up_to) {
        return up_to == Tier::Facts ? facts_.known(claim) : static_cast<bool>(prove(claim));
    }

    // The tightest constant bounds that can be proved, for an integer term.
    Interval constant_bounds(Term term, Tier up_to = Tier::Solver);
    std::optional<int64_t> upper_bound(Term term, Tier up_to = Tier::Solver);

    // For an `index` term, as the variable steps through the range.
    Direction direction(Term term, Term variable, Range range, Tier up_to = Tier::Solver);

private:
    Proof ask_solver(Term claim);

    Facts facts_;
    std::unique_ptr<Solver> solver_;
    std::map<std::pair<ScopeId, uint32_t>, Proof> proofs_;
    OracleCounts counts_;
};

}  // namespace pleat
