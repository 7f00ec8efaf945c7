// Loops that are to be widened or written out.
#pragma once

#include "core/ir/statement.h"

namespace pleat {

// The loop with this attribute alone.
inline Term marked(Term loop, Attribute kind) {
    return with_attributes(loop, list(loop.context(), std::array{attribute(loop.context(), kind)}));
}
inline Term marked(Term loop, Attribute kind, int64_t count) {
    Context& context = loop.context();
    return with_attributes(
        loop, list(context, std::array{attribute(context, kind, {context.index(count)})}));
}

inline Term in_lanes(Term lane, int64_t lanes, Term body) {
    return marked(serial_loop(lane, {like(lane, 0), like(lane, lanes)}, body),
                  Attribute::Vectorized, lanes);
}

}  // namespace pleat
