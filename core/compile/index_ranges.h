// Constant ranges of `index` terms in compiled code. The facts take an `index` variable or element
// for any integer; here it is one that 64 bits hold, and an array is one that memory holds.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "core/compile/pass.h"

namespace pleat {

inline constexpr Interval machine_range{lowest(Elem::I64), highest(Elem::I64)};
// Where a loop may run. Half of the machine's range leaves room for offsets.
inline constexpr Interval counter_range{-(Wide{1} << 62), Wide{1} << 62};

// Whether its result has the right low 64 bits when its operands have.
bool is_modular(Term node);

// Whether the node can give an `index` that does not fit from operands that do. Work that has one
// is not done ahead of what guards it.
bool may_overflow(Term node);

// An `index` term that adds, subtracts, or multiplies by a constant.
bool is_index_sum(Term term);

// Stops the pipeline unless the condition holds, and says that `subject` overflows.
Term overflow_check(Term condition, Term subject);
// Whether `overflow_check` made it. No access relies on such a check to be in bounds, as one may
// on an `index.fits` that was written by hand.
bool is_overflow_check(Term check);

class IndexRanges {
public:
    // Forgets, when it ends, what was learnt while it lived.
    class Scope {
    public:
        explicit Scope(IndexRanges& ranges) : ranges_(ranges), mark_(ranges.trail_.size()) {}
        ~Scope() { ranges_.restore(mark_); }
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;

    private:
        IndexRanges& ranges_;
        size_t mark_;
    };

    explicit IndexRanges(Facts& facts) : facts_(facts) {}

    Interval of(Term integer);
    bool fits(Term index) { return of(index).within(machine_range); }

    void assume(Term condition);
    void confine(Term integer, Interval range);
    // The range of a loop must be checked to lie in `counter_range`.
    void enter(const Loop& loop);
    // To be called after each statement that may store.
    void forget_memory();

private:
    struct Cached {
        Interval range;
        uint64_t version;
    };
    template <typename Value>
    using Table = boost::unordered_flat_map<Term, Value, std::hash<Term>>;

    Interval derive(Term term);
    void restore(size_t mark);

    Facts& facts_;
    Table<Interval> known_;
    std::vector<std::pair<Term, Interval>> trail_;  // What `known_` said before.
    std::vector<Term> about_memory_;
    Table<Cached> cache_;
    uint64_t version_ = 0;
};

// That no dimension of an input or output is beyond memory. Compiled code begins by checking it.
Term size_limits(Compilation& compilation);

}  // namespace pleat
