// LLVM IR as the `llvm` dialect sees it. What matchers ask of every instruction is inline.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

#include <array>
#include <optional>
#include <span>

#include "core/dialect/match.h"

namespace llvm {
class AssumptionCache;
class DominatorTree;
}  // namespace llvm

namespace pleat {

class LlvmAdapter {
public:
    using Node = llvm::Value*;

    // clang-format off
    enum class Op : uint8_t {
        Other,
        Add, Sub, Mul, Udiv, Sdiv, Urem, Srem, Shl, Lshr, Ashr, And, Or, Xor,
        Trunc, Zext, Sext, Freeze, Select,
        IcmpEq, IcmpNe, IcmpUgt, IcmpUge, IcmpUlt, IcmpUle, IcmpSgt, IcmpSge, IcmpSlt, IcmpSle,
        Umin, Umax, Smin, Smax, Abs, Ctpop, Ctlz, Cttz, Fshl, Fshr,
        UaddSat, UsubSat, SaddSat, SsubSat, UshlSat, SshlSat,
    };
    // clang-format on
    // The width of a lane. Any other is no type of the dialect.
    enum class Type : unsigned { I1 = 1, I8 = 8, I16 = 16, I32 = 32, I64 = 64 };
    enum Flag : unsigned { Nuw = 1, Nsw = 2, Exact = 4, Disjoint = 8, Nneg = 16, Nonzero = 32 };

    // The analyses sharpen the guards.
    explicit LlvmAdapter(llvm::AssumptionCache* assumptions = nullptr,
                         const llvm::DominatorTree* dominators = nullptr)
        : assumptions_(assumptions), dominators_(dominators) {}

    // Before each instruction is matched. New ones go ahead of it, with its lanes and location.
    void start(llvm::Instruction& subject) {
        subject_ = &subject;
        made_.clear();
    }
    std::span<llvm::Instruction* const> made() const { return made_; }

    static Op op(Node node) {
        const Op op = by_value_id[node->getValueID()];
        return op != Op::Select ? op : particular_op(*llvm::cast<llvm::Instruction>(node));
    }
    static Type type(Node node) {
        const auto* lane = llvm::dyn_cast<llvm::IntegerType>(node->getType()->getScalarType());
        return static_cast<Type>(lane != nullptr ? lane->getBitWidth() : 0);
    }
    static Node operand(Node node, size_t position) {
        return llvm::cast<llvm::User>(node)->getOperand(position);
    }
    static unsigned flags(Node node);
    // Of a vector, the value that all lanes have.
    static std::optional<uint64_t> constant(Node node) {
        if (!llvm::isa<llvm::Constant>(node)) return std::nullopt;
        const auto* whole = llvm::dyn_cast<llvm::ConstantInt>(node);
        if (whole == nullptr) whole = splat(*llvm::cast<llvm::Constant>(node));
        if (whole == nullptr || whole->getBitWidth() > 64) return std::nullopt;
        return whole->getZExtValue();
    }

    Node make_constant(Type type, uint64_t bits) const;
    Node make(Op op, Type type, std::span<const Node> operands, unsigned flags);

    bool is_stable(Node node) const;
    Node freeze(Node node) { return make(Op::Freeze, type(node), {&node, 1}, 0); }

    static bool one_use(Node node) { return node->hasOneUse(); }
    bool power_of_two(Node node) const;
    bool power_of_two_or_zero(Node node) const;
    bool masked_zero(Node node, Node mask) const;
    bool masked_zero(Node node, Bits mask) const { return (mask.value & maybe_ones(node)) == 0; }
    bool non_zero(Node node) const;
    bool non_negative(Node node) const;

private:
    using Instruction = llvm::Instruction;

    // clang-format off
    static constexpr std::array<std::pair<Op, unsigned>, 17> opcodes{{
        {Op::Add, Instruction::Add},     {Op::Sub, Instruction::Sub},   {Op::Mul, Instruction::Mul},
        {Op::Udiv, Instruction::UDiv},   {Op::Sdiv, Instruction::SDiv}, {Op::Urem, Instruction::URem},
        {Op::Srem, Instruction::SRem},   {Op::Shl, Instruction::Shl},   {Op::Lshr, Instruction::LShr},
        {Op::Ashr, Instruction::AShr},   {Op::And, Instruction::And},   {Op::Or, Instruction::Or},
        {Op::Xor, Instruction::Xor},     {Op::Zext, Instruction::ZExt}, {Op::Sext, Instruction::SExt},
        {Op::Trunc, Instruction::Trunc}, {Op::Freeze, Instruction::Freeze}}};
    // clang-format on

    // By predicate, from the first for integers.
    static constexpr std::array comparisons{Op::IcmpEq,  Op::IcmpNe,  Op::IcmpUgt, Op::IcmpUge,
                                            Op::IcmpUlt, Op::IcmpUle, Op::IcmpSgt, Op::IcmpSge,
                                            Op::IcmpSlt, Op::IcmpSle};

    // `Select` stands for all that need a closer look.
    static constexpr std::array<Op, 256> by_value_id = [] {
        std::array<Op, 256> table{};
        for (const auto& [op, opcode] : opcodes) table[llvm::Value::InstructionVal + opcode] = op;
        for (const unsigned opcode : std::array<unsigned, 3>{
                 llvm::Instruction::Select, llvm::Instruction::ICmp, llvm::Instruction::Call})
            table[llvm::Value::InstructionVal + opcode] = Op::Select;
        return table;
    }();

    static Op particular_op(const Instruction& instruction) {
        if (const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction))
            return comparisons[comparison->getPredicate() - llvm::CmpInst::FIRST_ICMP_PREDICATE];
        return instruction.getType()->isVoidTy() ? Op::Other : choice_or_intrinsic(instruction);
    }
    // Being pure, these are not called for an operand that a matcher only compares.
    [[gnu::pure]] static Op choice_or_intrinsic(const Instruction& instruction);
    [[gnu::pure]] static const llvm::ConstantInt* splat(const llvm::Constant& constant);
    uint64_t maybe_ones(Node node) const;
    llvm::Type* llvm_type(Type type) const;
    Instruction* create(Op op, Type type, std::span<const Node> operands, unsigned flags) const;

    llvm::AssumptionCache* assumptions_;
    const llvm::DominatorTree* dominators_;
    llvm::Instruction* subject_ = nullptr;
    llvm::SmallVector<llvm::Instruction*> made_;
};

}  // namespace pleat
