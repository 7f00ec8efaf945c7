#include "backend/wide.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/diagnostic.h"

namespace pleat {
namespace {

using llvm::Value;

// What a mark stands on, if that is computed from operands. Otherwise the node itself.
Term operation_of(Term node) {
    if (!node.is(Op::IndexWide)) return node;
    const Term marked = node.operand();
    const bool is_computed = is_arithmetic(marked.op()) || marked.is(Op::Select) ||
                             marked.is(Op::Ramp) || marked.is(Op::Broadcast) ||
                             (marked.is(Op::Cast) && marked.operand().elem() == Elem::U64);
    return is_computed && !marked.is(Op::IndexWide) ? marked : node;
}

unsigned bits_needed(Term operation, llvm::ArrayRef<Value*> operands) {
    unsigned most = 64;
    unsigned total = 0;
    for (const auto [term, value] : llvm::zip(operation.operands(), operands)) {
        const unsigned bits = term.is(Op::Const)
                                  ? llvm::APInt(64, term.payload(), true).getSignificantBits()
                                  : value->getType()->getScalarSizeInBits();
        most = std::max(most, bits);
        total += bits;
    }
    if (operation.is(Op::Mul)) return std::max(most, total);
    return most + (operation.is(Op::Ramp) ? std::bit_width(unsigned{max_lanes}) : 1);
}

Value* divided(IrBuilder& builder, Op op, Value* a, Value* b) {
    Value* zero = llvm::Constant::getNullValue(a->getType());
    Value* one = llvm::ConstantInt::get(a->getType(), 1);
    Value* by_zero = builder.CreateICmpEQ(b, zero);
    b = builder.CreateSelect(by_zero, one, b);
    Value* quotient = builder.CreateSDiv(a, b);
    if (op == Op::Div || op == Op::Mod) {
        Value* overshot =
            builder.CreateICmpSLT(builder.CreateSub(a, builder.CreateMul(quotient, b)), zero);
        Value* step =
            builder.CreateSelect(builder.CreateICmpSLT(b, zero), one, builder.CreateNeg(one));
        quotient = builder.CreateAdd(quotient, builder.CreateSelect(overshot, step, zero));
    }
    if (op == Op::Mod || op == Op::TRem)
        return builder.CreateSub(a, builder.CreateMul(quotient, b));
    return builder.CreateSelect(by_zero, zero, quotient);
}

// LLVM 19 lets the exponent of a very wide integer run into the sign, where an infinity is due.
Value* as_float(IrBuilder& builder, Value* integer, llvm::Type* type) {
    const unsigned bits = integer->getType()->getIntegerBitWidth();
    const unsigned infinite = llvm::APFloat::semanticsMaxExponent(type->getFltSemantics()) + 1;
    if (bits > infinite + 1) {
        const llvm::APInt limit = llvm::APInt::getOneBitSet(bits, infinite);
        integer = builder.CreateBinaryIntrinsic(
            llvm::Intrinsic::smax, builder.getInt(-limit),
            builder.CreateBinaryIntrinsic(llvm::Intrinsic::smin, builder.getInt(limit), integer));
    }
    return builder.CreateSIToFP(integer, type);
}

// The operands that are integers have been extended to one width, in which nothing wraps.
Value* one_lane(IrBuilder& builder, Term operation, llvm::ArrayRef<Value*> operands,
                unsigned lane) {
    Value* first = operands.front();
    switch (operation.op()) {
    case Op::IndexWide:
    case Op::Broadcast: return first;
    case Op::Ramp:
        return builder.CreateAdd(first,
                                 builder.CreateMul(operands.drop_front().front(),
                                                   llvm::ConstantInt::get(first->getType(), lane)));
    case Op::IndexFits:
        return builder.CreateICmpEQ(
            builder.CreateSExt(builder.CreateTrunc(first, builder.getInt64Ty()), first->getType()),
            first);
    case Op::Cast:
        if (operation.elem() == Elem::Bool) return builder.CreateIsNotNull(first);
        if (!floats.has(operation.elem())) return first;
        return as_float(builder, first, llvm_type(builder.getContext(), operation.elem()));
    case Op::Div:
    case Op::Mod:
    case Op::TDiv:
    case Op::TRem: return divided(builder, operation.op(), first, operands.back());
    default: return emit_operator(builder, operation, operands);
    }
}

}  // namespace

Terms wide_operands(Term node) {
    return operation_of(node).operands();
}

Value* emit_wide(IrBuilder& builder, Term node, llvm::ArrayRef<Value*> operands) {
    const Term operation = operation_of(node);
    const unsigned bits = bits_needed(operation, operands);
    if (bits > widest_index)
        throw Error(fmt::format("arithmetic on an index may need more than {} bits", widest_index));
    Value* result = nullptr;
    for (unsigned lane = 0; lane < node.type().lanes; lane++) {
        std::vector<Value*> scalars;
        for (auto [term, value] : llvm::zip(operation.operands(), operands)) {
            Value* scalar =
                term.type().is_vector() ? builder.CreateExtractElement(value, lane) : value;
            if (term.elem() != Elem::Bool)
                scalar = builder.CreateIntCast(scalar, builder.getIntNTy(bits),
                                               term.elem() != Elem::U64);
            scalars.push_back(scalar);
        }
        Value* value = one_lane(builder, operation, scalars, lane);
        if (!node.is(Op::IndexWide) && integers.has(node.elem()))
            value = builder.CreateTrunc(value, builder.getIntNTy(bit_width(node.elem())));
        if (!node.type().is_vector()) return value;
        if (lane == 0)
            result = llvm::PoisonValue::get(
                llvm::FixedVectorType::get(value->getType(), node.type().lanes));
        result = builder.CreateInsertElement(result, value, lane);
    }
    return result;
}

}  // namespace pleat
