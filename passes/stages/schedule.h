// Stages with their directives read and checked.
#pragma once

#include "core/compile/pass.h"

namespace pleat {

// One loop of a definition, outermost first. Its name is the user's, with no stage before it.
struct Dimension {
    std::string name;
    bool is_reduction = false;  // Its iterations are in an order that the program may depend on.
    // Until a loop's range is known, the count of `vectorized` or `unrolled` may be
    // `pending_count`.
    std::vector<Term> attributes{};
    int64_t most_iterations = 0;  // Where a split says so.
    Location scheduled_at{};
    Term coordinate{};  // While the loop is the whole of a plain coordinate.
};

// What a split does where its factor does not divide the loop.
enum class TailStrategy : uint8_t {
    Guard,         // The last inner loop is shorter.
    Predicate,     // It is as long, and each iteration is tested.
    ShiftInwards,  // It is as long, and starts earlier.
    RoundUp,       // The region grows to a multiple of the factor.
};

// With no factor it is read backwards: `outer` and `inner` are fused into `whole`.
struct Split {
    std::string whole;
    std::string outer;
    std::string inner;
    Term factor{};
    TailStrategy tail = TailStrategy::Guard;
    Location where{};
    Term coordinate{};  // That of the whole.

    bool is_fusion() const { return !factor; }
};

struct ScheduledDefinition {
    Define define;
    Location where;
    std::vector<Dimension> dimensions{};
    std::vector<Split> splits{};
    std::optional<Location> atomic{};
    std::optional<Location> reordered{};
    std::optional<Location> reordered_reduction{};
    std::optional<Location> carries{};

    // The first of these whose condition holds runs in its place.
    std::vector<ScheduledDefinition> versions{};
    Term condition{};
    Location specialized_at{};
};

// With the loops as written.
ScheduledDefinition unscheduled(const Define& define, const Location& where);

// A loop of a stage, by the name of its variable; or the root.
struct Site {
    std::string loop = "root";
    Location where;

    bool is_root() const { return loop == "root"; }
};

struct PrefetchRequest {
    Term array;
    Site site;
    Term distance;
};

struct Stage {
    Term array;
    std::vector<ScheduledDefinition> definitions;
    std::optional<Site> compute;
    std::optional<Site> store;
    std::optional<Site> hoist;
    std::vector<Term> storage;  // Attributes.
    std::vector<PrefetchRequest> prefetches;
    bool is_inline = false;

    Term written_as;  // Itself, or for the partial results of `rfactor` the stage that they are of.
    std::vector<Split> spent_splits;  // Those that `rfactor` has written out as loops.

    // Those of every definition and version, and the spent ones. A fusion is none, and a
    // version's factor is 1 where that does not run.
    std::vector<Split> all_splits() const;
};

// Producers first. Raises `Error` at each directive that makes no sense.
std::vector<Stage> scheduled_stages(Compilation& compilation);

// Tells a count that is still to be found by the position of its directive in the schedule. The
// function is its own inverse.
constexpr int64_t pending_count(int64_t position) {
    return -1 - position;
}

// Whether the variable is an input or a size, and so has its value on entry.
bool is_given(const Pipeline& pipeline, Term variable);

// `stage.dimension`.
Term loop_variable(Term stage, std::string_view dimension);
// Raises `Error` if such a name has another use, as `g.y.lane` may have in a stage `g.y`.
void require_distinct_loops(const Pipeline& pipeline, const std::vector<Stage>& stages);

}  // namespace pleat
