// Finds the types of a rule's parts from the typings that the dialect declares.
#pragma once

#include "core/dialect/scope.h"

namespace pleat {

// What the text says of a part, whatever the types are.
struct PartText {
    NodeId node;
    std::vector<NodeId> written_types = {};
    ElemSet allowed = scalars;
};

// Sets the type and typing of each part. One that nothing decides is `T`. Raises `Error` if there
// is no typing.
void settle_types(const DialectScope& scope, const TypeChoice& choice,
                  std::span<const PartText> texts, DialectInstance& instance);

}  // namespace pleat
