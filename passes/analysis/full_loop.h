#pragma once

#include "core/compile/pass.h"

namespace pleat {

// For a vectorised or unrolled loop: `full` where the loop has exactly `count` iterations, and a
// plain loop where it has another number. `full` is called only if it may be needed.
inline Term when_full(Compilation& compilation, Loop loop, int64_t count,
                      const std::function<Term()>& full) {
    const Term is_full = eq(loop.range.end, loop.range.begin + count);
    if (compilation.known(is_full)) return full();
    Context& context = compilation.context();
    loop.attributes = list(context, std::array{attribute(context, Attribute::Tail)});
    return compilation.known(negation(is_full)) ? loop.term()
                                                : if_then(is_full, full(), loop.term());
}

}  // namespace pleat
