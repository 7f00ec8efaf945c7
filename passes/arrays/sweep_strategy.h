// How a sweep is to run: whether in chunks on the thread pool, how large those are, and in how
// many lanes.
#pragma once

#include "passes/arrays/lower.h"
#include "passes/arrays/operators.h"

namespace pleat {

// A total, a table of totals or a scan: `Total`, `Binned` or `Running`.
struct SweepFold {
    Term term;
    Values binders;
    Values places = {};

    Term function() const { return Reduction::of(term).function; }
    Terms neutral() const { return Reduction::of(term).neutral; }
    Items values() const { return Reduction::of(term).values; }
    Term bins() const { return Reduction::of(term).bins; }
    bool is_scan() const { return term.is(Op::Running); }
};

// Where the value of each iteration goes, if a condition holds: `Each`, `Scattered` or `Kept`.
struct SweepWrite {
    Term condition;
    Term index;
    Term value;
    Term place;
    bool is_mapped = false;
    bool may_collide = false;  // With the write of another iteration.
};

struct SweepLoops {
    std::vector<Term> items;
    std::vector<SweepFold> folds;
    std::vector<SweepWrite> writes;
};

class SweepStrategy {
public:
    SweepStrategy(Lowerer& lowerer, Term item) : lowerer_(lowerer), item_(item) {}

    // The items that need no scan. Anything after a check may rely on it.
    static std::optional<std::vector<Term>> before_scans(const std::vector<Term>& items);
    bool is_one_to_one(Term index) const;
    bool can_be_split(const SweepLoops& loops);
    // Enough iterations to be worth a task, and worth the arrays that each chunk must combine.
    Term least_chunk(const SweepLoops& loops) const;
    // Zero unless an iteration is only arithmetic on elements that lie side by side.
    int lanes_for(const SweepLoops& loops);

private:
    // Whether computing a value takes much longer than keeping it and writing it later.
    bool is_costly() const;
    // A lane may get only the positive ones of values that cancel.
    bool could_overflow_in_lanes(const SweepFold& fold);
    // Empty if the sweep can be cut into chunks.
    std::string_view need_for_order(const SweepLoops& loops);

    Lowerer& lowerer_;
    Compilation& compilation_ = lowerer_.compilation;
    Term item_;
    Context& context_ = item_.context();
    Sweep sweep_ = Sweep::of(item_);
    Values accumulators_ = open_accumulators(item_);
};

}  // namespace pleat
