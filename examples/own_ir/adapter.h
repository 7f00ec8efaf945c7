// All that the generated matchers know of the IR.
#pragma once

#include "ir.h"

struct Adapter {
    using Node = Value*;
    using Op = Opcode;  // The dialect's `arm.add_lsl` is `Op::ArmAddLsl`,
    using Type = Kind;  // and its `word` is `Type::Word`.

    Graph& graph;

    static Op op(Node node) { return node->opcode; }
    static Type type(Node node) { return node->kind; }
    static Node operand(Node node, size_t position) { return node->operands[position]; }
    static std::optional<uint64_t> constant(Node node) {
        if (node->opcode != Op::Constant) return std::nullopt;
        return node->number;
    }

    Node make_constant(Type type, uint64_t bits) {
        return graph.add({Op::Constant, type, {}, static_cast<uint32_t>(bits)});
    }
    Node make(Op op, Type type, std::span<const Node> operands) {
        return graph.add({op, type, {operands.begin(), operands.end()}});
    }

    // The dialect's guard: a tiny analysis of ranges.
    static bool at_most(Node node, uint64_t limit) {
        if (node->opcode == Op::Constant) return node->number <= limit;
        return node->opcode == Op::And &&
               (at_most(node->operands[0], limit) || at_most(node->operands[1], limit));
    }
};
