#pragma once

#include <optional>

#include "core/term/traverse.h"
#include "core/term/views.h"

namespace pleat {

// In canonical form, so that constant offsets show. One with wide arithmetic stays as it is, since
// each mark is for just the operation that it stands on.
Term collected(Term position);

// The lanes of a position, as one scalar and a constant offset from it for each.
struct Spread {
    Term base;
    std::vector<int64_t> offsets;  // The least is zero.

    int64_t span() const;
    bool is_dense() const;
};

// Empty if the lanes are not known to be spread so, or are far apart.
std::optional<Spread> spread_of(Term position);

// Loads whose lanes alternate, as the channels of packed pixels do, are cheapest if they take their
// lanes from the same whole vectors. This finds the stretch of the array that such loads share.
class SharedSpans {
public:
    SharedSpans() = default;
    // All the loads in the values must be made together.
    explicit SharedSpans(Terms values);
    struct Span {
        int64_t lead;  // How far before the load's own base it starts.
        int64_t length;
    };
    std::optional<Span> of(Term load) const;

private:
    TermMap<Span> spans_;
};

// A vector position as a sum. Any part may be null.
struct Summands {
    Term uniform;   // A scalar.
    Term constant;  // A vector with no variable in it.
    Term varying;
};
// Accesses that differ in a constant offset or a row then have the same varying part.
Summands summands_of(Term position);

// The stores at the front of the run, if their lanes alternate and so fill a range with no gap.
// They are in the order of their positions, and none reads the array.
std::vector<Store> interleaved_stores(Terms statements);

}  // namespace pleat
