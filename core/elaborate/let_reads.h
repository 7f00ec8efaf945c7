// A `let` among stages is substituted, so its reads are made where its name is used. That gives the
// value that it named only while no update has changed those elements.
#pragma once

#include <map>

#include "core/elaborate/elaborate.h"
#include "core/ir/statement.h"

namespace pleat {

class LetReads {
public:
    explicit LetReads(Elaborator& names) : names_(names) {}

    // The name has just been bound.
    void add(std::string_view name);
    // Raises `Error` if the item uses a `let` whose elements may have changed.
    void require_unchanged(NodeId item) const;
    // A single assignment reads before it writes, so only an update that loops is itself such an
    // item.
    void note_update(NodeId item, const Define& update);

private:
    struct Reads {
        Term value;
        Term changed{};  // The stage, once it may have been.
    };

    Elaborator& names_;
    std::map<std::string_view, Reads> lets_;
};

}  // namespace pleat
