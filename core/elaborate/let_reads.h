// A `let` among stages, or the argument of a stage function, is substituted, so its reads are made
// where its name is used. That gives the value that it named only while no update has changed them.
#pragma once

#include <map>

#include "core/elaborate/elaborate.h"
#include "core/ir/statement.h"

namespace pleat {

class LetReads {
public:
    // `items` are the statements of the whole pipeline, as they are read.
    LetReads(Elaborator& names, const std::vector<Term>& items) : names_(names), items_(items) {}

    // The name has just been bound.
    void add(std::string_view name);
    // Raises `Error` if the item uses a `let` whose elements may have changed.
    void require_unchanged(NodeId item);

private:
    struct Reads {
        Term value;
        size_t next_item;  // None before it has changed the value.
    };

    Elaborator& names_;
    const std::vector<Term>& items_;
    std::map<std::string_view, Reads> lets_;
};

}  // namespace pleat
