// Where the vectors of a serial loop touch an array, as constant offsets from a moving place.
#pragma once

#include <set>

#include "core/ir/statement.h"

namespace pleat {

// The position `row + (counter * step + origin + offset) % period`, or that with no remainder.
struct Track {
    Term row;
    int64_t period = 0;
    int64_t step = 0;
    Term origin{};

    bool operator==(const Track&) const = default;
};

// A load or store, with the offsets that it has in the loops around it.
struct TrackedAccess {
    Term term;
    size_t item = 0;  // Which statement of the loop's body holds it.
    int64_t lanes = 0;
    Track track;
    Term coordinate;  // The dividend, or the whole position.
    std::set<int64_t> offsets;

    Term position() const { return operand_of_sort(term, Sort::Index); }
    void shift_offsets(int64_t by);
    // Under a remainder, offsets are known only up to the period. This takes those just below
    // `end`.
    void wind_below(int64_t end);
};

// In the order in which they run. Empty unless each is sure to run, in a full vectorised loop, with
// only short loops around that.
std::vector<TrackedAccess> tracked_accesses(const Loop& loop, Term array);

}  // namespace pleat
