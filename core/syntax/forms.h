// Names for the children of the syntax forms that have several, in the order of the tree:
//
//   const auto loop = syntax::For::of(tree, node);       read(loop.body);
//   const auto [array, indices, values] = leading<3>(arguments);
#pragma once

#include <array>
#include <span>
#include <tuple>

#include "core/syntax/tree.h"

namespace pleat {

// The first items of a list that has at least so many, for a structured binding.
template <size_t count, class List>
auto leading(const List& list) {
    std::array<typename List::value_type, count> items;
    for (size_t i = 0; i < count; i++) items[i] = list[i];
    return items;
}

namespace syntax {

// Each field of `Fields` is a `NodeId`. A part that may be left out is a `Group` that may be empty.
template <class Fields>
struct Named {
    static Fields of(std::span<const NodeId> children) {
        return std::apply(
            [](auto... each) {
                return Fields{{}, each...};
            },
            leading<sizeof(Fields) / sizeof(NodeId)>(children));
    }
    static Fields of(const Tree& tree, NodeId node) { return of(tree.children(node)); }
};

// clang-format off
struct Annotated : Named<Annotated> { NodeId name, type; };
struct Part : Named<Part> { NodeId tuple, number; };
struct Range : Named<Range> { NodeId begin, end; };
struct LetIn : Named<LetIn> { NodeId binding, body; };
struct Subscript : Named<Subscript> { NodeId array, subscripts; };
struct With : Named<With> { NodeId array, coordinates, value; };
struct Lambda : Named<Lambda> { NodeId parameters, body; };
struct Repeat : Named<Repeat> { NodeId state, first, counter, range, body; };
struct Sweep : Named<Sweep> { NodeId counter, range, body; };

// Also `Let`, `Binding`, `Unpack` and `AddInto`.
struct Assign : Named<Assign> { NodeId target, value; };
// The values that the message shows follow.
struct Check : Named<Check> { NodeId condition, message; };
struct For : Named<For> { NodeId counter, range, attributes, body; };
struct ConstFor : Named<ConstFor> { NodeId counter, range, body; };
// Also `ConstIf`.
struct If : Named<If> { NodeId condition, then, otherwise; };
// `Realize` and `Allocate`.
struct Storage : Named<Storage> { NodeId declaration, attributes, body; };

struct Declaration : Named<Declaration> { NodeId name, elements, shape; };
struct Pipeline : Named<Pipeline> { NodeId preamble, name, inputs, outputs, level, body, schedule; };
struct Function : Named<Function> { NodeId name, parameters, result, body; };
struct Ruleset : Named<Ruleset> { NodeId name, options; };
struct Rule : Named<Rule> { NodeId name, types, pattern, replacement, guard, lemmas; };
// clang-format on

}  // namespace syntax
}  // namespace pleat
