// A small array that a pass adds. At constant positions, LLVM keeps it in registers.
#pragma once

#include <fmt/format.h>

#include "core/ir/statement.h"

namespace pleat {

struct Scratch {
    Term array;
    int64_t size;

    // With the elements of that array, and named after it.
    static Scratch beside(Term other, std::string_view role, int64_t size) {
        return {other.context().fresh(fmt::format("{}.{}", other.name(), role),
                                      Type(other.elem()).array(1)),
                size};
    }

    Term get(Term position) const { return load(array, position, always(position)); }
    Term set(Term position, Term value) const {
        return store(array, position, value, always(position));
    }

private:
    static Term always(Term position) {
        return position.context().truth(true, position.type().lanes);
    }
};

inline Term with_scratch(const std::vector<Scratch>& arrays, Term body) {
    Context& context = body.context();
    for (const Scratch& each : arrays) {
        const Term size = context.index(each.size);
        const std::array attributes{attribute(context, Attribute::Stack, {size}),
                                    attribute(context, Attribute::Scratch)};
        body = Allocate{each.array, {size}, list(context, attributes), body}.term();
    }
    return body;
}

}  // namespace pleat
