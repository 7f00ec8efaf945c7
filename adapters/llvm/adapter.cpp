#include "adapters/llvm/adapter.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownBits.h>

#include <algorithm>

namespace pleat {
namespace {

using LlvmOp = LlvmAdapter::Op;
namespace id = llvm::Intrinsic;

using Intrinsic = std::pair<LlvmOp, id::ID>;
// clang-format off
constexpr std::array<Intrinsic, 16> intrinsics{{
    {LlvmOp::Umin, id::umin},        {LlvmOp::Umax, id::umax},
    {LlvmOp::Smin, id::smin},        {LlvmOp::Smax, id::smax},
    {LlvmOp::Abs, id::abs},          {LlvmOp::Ctpop, id::ctpop},
    {LlvmOp::Ctlz, id::ctlz},        {LlvmOp::Cttz, id::cttz},
    {LlvmOp::Fshl, id::fshl},        {LlvmOp::Fshr, id::fshr},
    {LlvmOp::UaddSat, id::uadd_sat}, {LlvmOp::UsubSat, id::usub_sat},
    {LlvmOp::SaddSat, id::sadd_sat}, {LlvmOp::SsubSat, id::ssub_sat},
    {LlvmOp::UshlSat, id::ushl_sat}, {LlvmOp::SshlSat, id::sshl_sat}}};
// clang-format on

// The flag that the intrinsic's last operand stands for, if any.
unsigned operand_flag(LlvmOp op) {
    if (op == LlvmOp::Abs) return LlvmAdapter::Nsw;
    return op == LlvmOp::Ctlz || op == LlvmOp::Cttz ? unsigned{LlvmAdapter::Nonzero} : 0;
}

// A range is a way to be poison that the dialect does not know. One that holds every count of bits
// says nothing.
bool has_telling_range(const llvm::CallBase& call, LlvmOp op) {
    const llvm::AttributeList attributes = call.getAttributes();
    if (call.hasMetadata(llvm::LLVMContext::MD_range)) return true;
    if (attributes.isEmpty()) return false;
    for (unsigned i = 0; i < call.arg_size(); i++) {
        if (attributes.hasParamAttr(i, llvm::Attribute::Range)) return true;
    }
    const std::optional<llvm::ConstantRange> range = call.getRange();
    if (!range) return false;
    const unsigned width = range->getBitWidth();
    const bool counts_bits = op == LlvmOp::Ctpop || op == LlvmOp::Ctlz || op == LlvmOp::Cttz;
    return !counts_bits || !range->getLower().isZero() || range->getUpper().ule(width);
}

llvm::Instruction* with_flags(llvm::Instruction* instruction, unsigned flags) {
    if ((flags & LlvmAdapter::Nuw) != 0) instruction->setHasNoUnsignedWrap();
    if ((flags & LlvmAdapter::Nsw) != 0) instruction->setHasNoSignedWrap();
    if ((flags & LlvmAdapter::Exact) != 0) instruction->setIsExact();
    if ((flags & LlvmAdapter::Nneg) != 0) instruction->setNonNeg();
    if ((flags & LlvmAdapter::Disjoint) != 0)
        llvm::cast<llvm::PossiblyDisjointInst>(instruction)->setIsDisjoint(true);
    return instruction;
}

}  // namespace

LlvmOp LlvmAdapter::choice_or_intrinsic(const Instruction& instruction) {
    if (const auto* choice = llvm::dyn_cast<llvm::SelectInst>(&instruction)) {
        // Rules are proved lane by lane, and one condition for a whole vector has no lanes.
        const bool is_lanewise =
            choice->getCondition()->getType()->isVectorTy() == choice->getType()->isVectorTy();
        return is_lanewise ? Op::Select : Op::Other;
    }
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr) return Op::Other;
    const auto* found = std::ranges::find(intrinsics, call->getIntrinsicID(), &Intrinsic::second);
    if (found == intrinsics.end() || call->hasOperandBundles()) return Op::Other;
    return has_telling_range(*call, found->first) ? Op::Other : found->first;
}

const llvm::ConstantInt* LlvmAdapter::splat(const llvm::Constant& constant) {
    if (!constant.getType()->isVectorTy()) return nullptr;
    return llvm::dyn_cast_or_null<llvm::ConstantInt>(constant.getSplatValue());
}

unsigned LlvmAdapter::flags(Node node) {
    const auto& instruction = *llvm::cast<llvm::Instruction>(node);
    const auto given = [](bool is_set, unsigned flag) { return is_set ? flag : 0; };
    switch (const Op kind = op(node)) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Shl:
    case Op::Trunc:
        return given(instruction.hasNoUnsignedWrap(), Nuw) |
               given(instruction.hasNoSignedWrap(), Nsw);
    case Op::Udiv:
    case Op::Sdiv:
    case Op::Lshr:
    case Op::Ashr: return given(instruction.isExact(), Exact);
    case Op::Or:
        return given(llvm::cast<llvm::PossiblyDisjointInst>(instruction).isDisjoint(), Disjoint);
    case Op::Zext: return given(instruction.hasNonNeg(), Nneg);
    default:
        return given(operand_flag(kind) != 0 && constant(operand(node, 1)) == 1,
                     operand_flag(kind));
    }
}

llvm::Type* LlvmAdapter::llvm_type(Type type) const {
    if (LlvmAdapter::type(subject_) == type) return subject_->getType();
    return subject_->getType()->getWithNewBitWidth(static_cast<unsigned>(type));
}

LlvmAdapter::Node LlvmAdapter::make_constant(Type type, uint64_t bits) const {
    return llvm::ConstantInt::get(llvm_type(type), bits);
}

llvm::Instruction* LlvmAdapter::create(Op op, Type type, std::span<const Node> operands,
                                       unsigned flags) const {
    const Node first = operands.front();
    const Node last = operands.back();
    if (op == Op::Select) return llvm::SelectInst::Create(first, operands[1], last);
    if (op == Op::Freeze) return new llvm::FreezeInst(first);
    if (const auto* row = std::ranges::find(opcodes, op, &std::pair<Op, unsigned>::first);
        row != opcodes.end()) {
        if (Instruction::isCast(row->second))
            return with_flags(llvm::CastInst::Create(static_cast<Instruction::CastOps>(row->second),
                                                     first, llvm_type(type)),
                              flags);
        return with_flags(llvm::BinaryOperator::Create(
                              static_cast<Instruction::BinaryOps>(row->second), first, last),
                          flags);
    }
    if (const auto* row = std::ranges::find(comparisons, op); row != comparisons.end()) {
        const auto predicate = llvm::CmpInst::FIRST_ICMP_PREDICATE + (row - comparisons.begin());
        return new llvm::ICmpInst(static_cast<llvm::CmpInst::Predicate>(predicate), first, last);
    }
    llvm::SmallVector<Node> arguments(operands.begin(), operands.end());
    if (operand_flag(op) != 0)
        arguments.push_back(llvm::ConstantInt::getBool(subject_->getContext(), flags != 0));
    const id::ID intrinsic = std::ranges::find(intrinsics, op, &Intrinsic::first)->second;
    return llvm::CallInst::Create(
        id::getDeclaration(subject_->getModule(), intrinsic, llvm_type(type)), arguments);
}

LlvmAdapter::Node LlvmAdapter::make(Op op, Type type, std::span<const Node> operands,
                                    unsigned flags) {
    Instruction* made = create(op, type, operands, flags);
    made->insertBefore(subject_);
    made->setDebugLoc(subject_->getDebugLoc());
    made_.push_back(made);
    const auto is_constant = [](Node each) { return llvm::isa<llvm::Constant>(each); };
    if (!std::ranges::all_of(operands, is_constant)) return made;
    llvm::Constant* folded = llvm::ConstantFoldInstruction(made, subject_->getDataLayout());
    return folded != nullptr ? folded : static_cast<Node>(made);
}

bool LlvmAdapter::is_stable(Node node) const {
    return llvm::isGuaranteedNotToBeUndef(node, assumptions_, subject_, dominators_);
}

bool LlvmAdapter::power_of_two(Node node) const {
    return llvm::isKnownToBeAPowerOfTwo(node, subject_->getDataLayout(), false, 0, assumptions_,
                                        subject_, dominators_);
}

bool LlvmAdapter::power_of_two_or_zero(Node node) const {
    return llvm::isKnownToBeAPowerOfTwo(node, subject_->getDataLayout(), true, 0, assumptions_,
                                        subject_, dominators_);
}

uint64_t LlvmAdapter::maybe_ones(Node node) const {
    return llvm::computeKnownBits(node, subject_->getDataLayout(), 0, assumptions_, subject_,
                                  dominators_)
        .getMaxValue()
        .getZExtValue();
}

bool LlvmAdapter::masked_zero(Node node, Node mask) const {
    return masked_zero(node, Bits{maybe_ones(mask)});
}

bool LlvmAdapter::non_zero(Node node) const {
    return llvm::isKnownNonZero(node,
                                {subject_->getDataLayout(), dominators_, assumptions_, subject_});
}

bool LlvmAdapter::non_negative(Node node) const {
    return llvm::isKnownNonNegative(
        node, {subject_->getDataLayout(), dominators_, assumptions_, subject_});
}

}  // namespace pleat
