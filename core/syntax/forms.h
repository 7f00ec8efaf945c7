// Names for the children of the syntax forms that have several, in the order of the tree:
//
//   const auto loop = ForSyntax::of(tree, node);       read(loop.body);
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

// Each field of `Fields` is a `NodeId`. A part that may be left out is a `Group` that may be empty.
template <class Fields>
struct NamedNodes {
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
struct AnnotatedSyntax : NamedNodes<AnnotatedSyntax> { NodeId name, type; };
struct PartSyntax : NamedNodes<PartSyntax> { NodeId tuple, number; };
struct RangeSyntax : NamedNodes<RangeSyntax> { NodeId begin, end; };
struct LetInSyntax : NamedNodes<LetInSyntax> { NodeId binding, body; };
struct SubscriptSyntax : NamedNodes<SubscriptSyntax> { NodeId array, subscripts; };
struct WithSyntax : NamedNodes<WithSyntax> { NodeId array, coordinates, value; };
struct LambdaSyntax : NamedNodes<LambdaSyntax> { NodeId parameters, body; };
// An `else` may follow.
struct BranchSyntax : NamedNodes<BranchSyntax> { NodeId condition, then; };
struct RepeatSyntax : NamedNodes<RepeatSyntax> { NodeId state, first, counter, range, body; };
struct SweepSyntax : NamedNodes<SweepSyntax> { NodeId counter, range, body; };
// Of a call of `stream`. Its arrays follow.
struct StreamArguments : NamedNodes<StreamArguments> { NodeId function, state, chunk_size; };

// Also `Let`, `Binding`, `Unpack` and `AddInto`.
struct AssignSyntax : NamedNodes<AssignSyntax> { NodeId target, value; };
// The values that the message shows follow.
struct CheckSyntax : NamedNodes<CheckSyntax> { NodeId condition, message; };
struct ForSyntax : NamedNodes<ForSyntax> { NodeId counter, range, attributes, body; };
struct ConstForSyntax : NamedNodes<ConstForSyntax> { NodeId counter, range, body; };
// Also `ConstIf`.
struct IfSyntax : NamedNodes<IfSyntax> { NodeId condition, then, otherwise; };
// `Realize` and `Allocate`.
struct StorageSyntax : NamedNodes<StorageSyntax> { NodeId declaration, attributes, body; };

struct DeclarationSyntax : NamedNodes<DeclarationSyntax> { NodeId name, elements, shape; };
struct PipelineSyntax : NamedNodes<PipelineSyntax> {
    NodeId preamble, name, inputs, outputs, level, body, schedule;
};
// Also `Stages`.
struct FunctionSyntax : NamedNodes<FunctionSyntax> { NodeId name, parameters, result, body; };
struct RulesetSyntax : NamedNodes<RulesetSyntax> { NodeId name, options; };
struct RuleSyntax : NamedNodes<RuleSyntax> {
    NodeId name, types, pattern, replacement, guard, lemmas;
};
// clang-format on

}  // namespace pleat
