#include "backend/operators.h"

#include <llvm/IR/Module.h>

#include <stdexcept>

namespace pleat {
namespace {

using llvm::Value;
namespace Intrinsic = llvm::Intrinsic;

bool is_signed(Elem elem) {
    return elem == Elem::Index || signed_ints.has(elem);
}

[[noreturn]] void not_lowered(Term term) {
    throw std::logic_error("the backend has no " + std::string(info(term.op()).spelling) + " on " +
                           name_of(term.type()) + "; it must be lowered first");
}

// The C library's own function, lane by lane, so that results match the evaluator's to the bit.
Value* library_call(IrBuilder& builder, Term term, llvm::ArrayRef<Value*> operands) {
    llvm::Type* scalar = operands[0]->getType()->getScalarType();
    const std::string name =
        std::string(info(term.op()).spelling) + (term.elem() == Elem::F32 ? "f" : "");
    const llvm::FunctionCallee function =
        builder.GetInsertBlock()->getModule()->getOrInsertFunction(
            name, llvm::FunctionType::get(scalar, std::vector(operands.size(), scalar), false));
    const auto call = [&](llvm::ArrayRef<Value*> arguments) {
        llvm::CallInst* result = builder.CreateCall(function, arguments);
        result->addFnAttr(llvm::Attribute::NoBuiltin);
        result->setDoesNotAccessMemory();
        return result;
    };
    if (!term.type().is_vector()) return call(operands);
    Value* result = operands[0];
    for (uint64_t lane = 0; lane < term.type().lanes; lane++) {
        std::vector<Value*> arguments;
        for (Value* operand : operands)
            arguments.push_back(builder.CreateExtractElement(operand, lane));
        result = builder.CreateInsertElement(result, call(arguments), lane);
    }
    return result;
}

// The machine has many NaNs, of either sign, and Pleat has one.
Value* with_one_nan(IrBuilder& builder, Value* value) {
    return builder.CreateSelect(builder.CreateFCmpORD(value, value), value,
                                llvm::ConstantFP::getQNaN(value->getType()));
}

Value* on_floats(IrBuilder& builder, Term term, llvm::ArrayRef<Value*> operands) {
    Value* a = operands.front();
    Value* b = operands.back();
    switch (term.op()) {
    case Op::Add: return builder.CreateFAdd(a, b);
    case Op::Sub: return builder.CreateFSub(a, b);
    case Op::Mul: return builder.CreateFMul(a, b);
    case Op::Div: return builder.CreateFDiv(a, b);
    case Op::Neg: return builder.CreateFNeg(a);
    case Op::Eq: return builder.CreateFCmpOEQ(a, b);
    case Op::Ne: return builder.CreateFCmpUNE(a, b);
    case Op::Lt: return builder.CreateFCmpOLT(a, b);
    case Op::Le: return builder.CreateFCmpOLE(a, b);
    case Op::Min: return builder.CreateMinimum(a, b);
    case Op::Max: return builder.CreateMaximum(a, b);
    case Op::Abs: return builder.CreateUnaryIntrinsic(Intrinsic::fabs, a);
    case Op::Sqrt: return builder.CreateUnaryIntrinsic(Intrinsic::sqrt, a);
    case Op::Fma: return builder.CreateIntrinsic(Intrinsic::fma, {a->getType()}, operands);
    case Op::CopySign: return builder.CreateCopySign(a, with_one_nan(builder, b));
    case Op::ToBits:
        return builder.CreateBitCast(with_one_nan(builder, a),
                                     llvm_type(builder.getContext(), term.type()));
    case Op::Floor: return builder.CreateUnaryIntrinsic(Intrinsic::floor, a);
    case Op::Ceil: return builder.CreateUnaryIntrinsic(Intrinsic::ceil, a);
    case Op::Round: return builder.CreateUnaryIntrinsic(Intrinsic::nearbyint, a);
    case Op::Trunc: return builder.CreateUnaryIntrinsic(Intrinsic::trunc, a);
    default:
        return is_transcendental(term.op()) ? library_call(builder, term, operands)
                                            : (not_lowered(term), nullptr);
    }
}

// The machine traps on a zero divisor, and on the most negative value over -1.
Value* truncating(IrBuilder& builder, Term term, Value* a, Value* b) {
    const bool has_sign = is_signed(term.elem());
    llvm::Constant* zero = llvm::Constant::getNullValue(a->getType());
    Value* by_zero = builder.CreateICmpEQ(b, zero);
    Value* by_minus_one =
        has_sign ? builder.CreateICmpEQ(b, llvm::Constant::getAllOnesValue(a->getType())) : by_zero;
    Value* is_special = builder.CreateOr(by_zero, by_minus_one);
    Value* safe = builder.CreateSelect(is_special, llvm::ConstantInt::get(a->getType(), 1), b);
    if (term.is(Op::TRem))
        return has_sign ? builder.CreateSRem(a, safe) : builder.CreateURem(a, safe);
    Value* quotient = has_sign ? builder.CreateSDiv(a, safe) : builder.CreateUDiv(a, safe);
    if (auto* constant = llvm::dyn_cast<llvm::Constant>(is_special);
        constant != nullptr && constant->isNullValue())
        return quotient;
    return builder.CreateSelect(is_special, builder.CreateMul(a, b), quotient);
}

Value* shifted(IrBuilder& builder, Term term, Value* a, Value* b) {
    llvm::Constant* widest = llvm::ConstantInt::get(a->getType(), bit_width(term.elem()) - 1);
    Value* fits = builder.CreateICmpULE(b, widest);
    Value* amount = builder.CreateSelect(fits, b, widest);
    if (term.is(Op::Shr) && is_signed(term.elem())) return builder.CreateAShr(a, amount);
    return builder.CreateSelect(
        fits, term.is(Op::Shl) ? builder.CreateShl(a, amount) : builder.CreateLShr(a, amount),
        llvm::Constant::getNullValue(a->getType()));
}

Value* on_integers(IrBuilder& builder, Term term, Value* a, Value* b) {
    const bool has_sign = is_signed(term.last().elem());
    switch (term.op()) {
    case Op::Add: return builder.CreateAdd(a, b);
    case Op::Sub: return builder.CreateSub(a, b);
    case Op::Mul: return builder.CreateMul(a, b);
    case Op::Neg: return builder.CreateNeg(a);
    case Op::TDiv:
    case Op::TRem: return truncating(builder, term, a, b);
    case Op::Eq: return builder.CreateICmpEQ(a, b);
    case Op::Ne: return builder.CreateICmpNE(a, b);
    case Op::Lt: return has_sign ? builder.CreateICmpSLT(a, b) : builder.CreateICmpULT(a, b);
    case Op::Le: return has_sign ? builder.CreateICmpSLE(a, b) : builder.CreateICmpULE(a, b);
    case Op::Min:
        return builder.CreateBinaryIntrinsic(has_sign ? Intrinsic::smin : Intrinsic::umin, a, b);
    case Op::Max:
        return builder.CreateBinaryIntrinsic(has_sign ? Intrinsic::smax : Intrinsic::umax, a, b);
    case Op::Abs:
        return has_sign ? builder.CreateBinaryIntrinsic(Intrinsic::abs, a, builder.getFalse()) : a;
    case Op::Popcount: return builder.CreateUnaryIntrinsic(Intrinsic::ctpop, a);
    case Op::Clz: return builder.CreateBinaryIntrinsic(Intrinsic::ctlz, a, builder.getFalse());
    case Op::Ctz: return builder.CreateBinaryIntrinsic(Intrinsic::cttz, a, builder.getFalse());
    case Op::MulHigh: {
        const int width = bit_width(term.elem());
        llvm::Type* wide = a->getType()->getWithNewBitWidth(2 * width);
        Value* product = builder.CreateMul(builder.CreateIntCast(a, wide, has_sign),
                                           builder.CreateIntCast(b, wide, has_sign));
        return builder.CreateTrunc(builder.CreateLShr(product, width), a->getType());
    }
    case Op::FromBits:
        return builder.CreateBitCast(a, llvm_type(builder.getContext(), term.type()));
    case Op::And:
    case Op::BitAnd: return builder.CreateAnd(a, b);
    case Op::Or:
    case Op::BitOr: return builder.CreateOr(a, b);
    case Op::BitXor: return builder.CreateXor(a, b);
    case Op::Not:
    case Op::BitNot: return builder.CreateNot(a);
    case Op::Shl:
    case Op::Shr: return shifted(builder, term, a, b);
    default: not_lowered(term);
    }
}

// LLVM's own saturating conversion takes a vector apart, lane by lane.
Value* saturated(IrBuilder& builder, Value* value, Elem to, llvm::Type* type) {
    const auto real = [&](Wide whole) {
        return llvm::ConstantFP::get(value->getType(), static_cast<double>(whole));
    };
    const auto whole = [&](Wide bits) {
        return llvm::ConstantInt::get(type, static_cast<uint64_t>(bits), is_signed(to));
    };
    if (bit_width(to) < 32) {
        // Both ends are exact as floats. A NaN fails every comparison.
        Value* clamped = builder.CreateSelect(builder.CreateFCmpOGT(value, real(lowest(to))), value,
                                              real(lowest(to)));
        clamped = builder.CreateSelect(builder.CreateFCmpOLT(clamped, real(highest(to))), clamped,
                                       real(highest(to)));
        if (is_signed(to))
            clamped = builder.CreateSelect(builder.CreateFCmpORD(value, value), clamped, real(0));
        return builder.CreateTrunc(builder.CreateFPToSI(clamped, type->getWithNewBitWidth(32)),
                                   type);
    }
    Value* is_above = builder.CreateFCmpOGE(value, real(highest(to) + 1));
    Value* is_below = builder.CreateFCmpOLE(value, real(lowest(to)));
    // Where the conversion gives poison, it is not chosen.
    Value* result =
        is_signed(to) ? builder.CreateFPToSI(value, type) : builder.CreateFPToUI(value, type);
    result = builder.CreateSelect(is_above, whole(highest(to)), result);
    result = builder.CreateSelect(is_below, whole(lowest(to)), result);
    return builder.CreateSelect(builder.CreateFCmpORD(value, value), result, whole(0));
}

Value* converted(IrBuilder& builder, Term cast, Value* value) {
    const Elem from = cast.operand().elem();
    const Elem to = cast.elem();
    llvm::Type* type = llvm_type(builder.getContext(), cast.type());
    llvm::Constant* zero = llvm::Constant::getNullValue(value->getType());
    if (to == Elem::Bool)
        return floats.has(from) ? builder.CreateFCmpUNE(value, zero)
                                : builder.CreateICmpNE(value, zero);
    if (floats.has(from)) {
        if (floats.has(to)) return builder.CreateFPCast(value, type);
        return saturated(builder, value, to, type);
    }
    if (floats.has(to))
        return is_signed(from) ? builder.CreateSIToFP(value, type)
                               : builder.CreateUIToFP(value, type);
    return builder.CreateIntCast(value, type, is_signed(from));
}

}  // namespace

llvm::Type* llvm_type(llvm::LLVMContext& context, Type type) {
    llvm::Type* scalar = llvm::Type::getIntNTy(context, bit_width(type.elem));
    if (floats.has(type.elem))
        scalar = type.elem == Elem::F32 ? llvm::Type::getFloatTy(context)
                                        : llvm::Type::getDoubleTy(context);
    return type.is_vector() ? llvm::FixedVectorType::get(scalar, type.lanes) : scalar;
}

llvm::Constant* llvm_constant(llvm::LLVMContext& context, Term constant) {
    llvm::Type* type = llvm_type(context, constant.type());
    if (floats.has(constant.elem())) return llvm::ConstantFP::get(type, constant.value().real());
    return llvm::ConstantInt::get(type, constant.payload(), is_signed(constant.elem()));
}

Value* emit_operator(IrBuilder& builder, Term term, llvm::ArrayRef<Value*> operands) {
    const int lanes = term.type().lanes;
    switch (term.op()) {
    case Op::Select: return builder.CreateSelect(operands[0], operands[1], operands[2]);
    case Op::Cast: return converted(builder, term, operands[0]);
    case Op::Broadcast: return builder.CreateVectorSplat(lanes, operands[0]);
    case Op::Ramp: {
        std::vector<llvm::Constant*> steps(lanes);
        for (int lane = 0; lane < lanes; lane++)
            steps[lane] = llvm::ConstantInt::get(operands[0]->getType(),
                                                 Scalar::wrapped(term.elem(), lane).bits,
                                                 is_signed(term.elem()));
        return builder.CreateAdd(builder.CreateVectorSplat(lanes, operands[0]),
                                 builder.CreateMul(builder.CreateVectorSplat(lanes, operands[1]),
                                                   llvm::ConstantVector::get(steps)));
    }
    default:
        return floats.has(term.last().elem())
                   ? on_floats(builder, term, operands)
                   : on_integers(builder, term, operands.front(), operands.back());
    }
}

}  // namespace pleat
