#include "backend/operators.h"

#include <llvm/IR/Module.h>

#include <stdexcept>

#include "core/term/declared.h"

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
    case Op::Floor: return builder.CreateUnaryIntrinsic(Intrinsic::floor, a);
    case Op::Ceil: return builder.CreateUnaryIntrinsic(Intrinsic::ceil, a);
    case Op::Round: return builder.CreateUnaryIntrinsic(Intrinsic::nearbyint, a);
    case Op::Trunc: return builder.CreateUnaryIntrinsic(Intrinsic::trunc, a);
    default:
        return is_transcendental(term.op()) ? library_call(builder, term, operands)
                                            : (not_lowered(term), nullptr);
    }
}

Value* on_integers(IrBuilder& builder, Term term, Value* a, Value* b) {
    const bool has_sign = is_signed(term.last().elem());
    switch (term.op()) {
    case Op::Add: return builder.CreateAdd(a, b);
    case Op::Sub: return builder.CreateSub(a, b);
    case Op::Mul: return builder.CreateMul(a, b);
    case Op::Neg: return builder.CreateNeg(a);
    case Op::Eq: return builder.CreateICmpEQ(a, b);
    case Op::Ne: return builder.CreateICmpNE(a, b);
    case Op::Lt: return has_sign ? builder.CreateICmpSLT(a, b) : builder.CreateICmpULT(a, b);
    case Op::Le: return has_sign ? builder.CreateICmpSLE(a, b) : builder.CreateICmpULE(a, b);
    case Op::Min:
        return builder.CreateBinaryIntrinsic(has_sign ? Intrinsic::smin : Intrinsic::umin, a, b);
    case Op::Max:
        return builder.CreateBinaryIntrinsic(has_sign ? Intrinsic::smax : Intrinsic::umax, a, b);
    case Op::Abs: return builder.CreateBinaryIntrinsic(Intrinsic::abs, a, builder.getFalse());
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
    default: not_lowered(term);
    }
}

// The private operators of rules/lower/machine.rules.
Value* instruction(IrBuilder& builder, Term call, Value* a, Value* b) {
    const std::string_view name = written_name(call);
    const bool has_sign = is_signed(call.elem());
    llvm::Type* type = llvm_type(builder.getContext(), call.type());
    if (name == "machine.quotient")
        return has_sign ? builder.CreateSDiv(a, b) : builder.CreateUDiv(a, b);
    if (name == "machine.remainder")
        return has_sign ? builder.CreateSRem(a, b) : builder.CreateURem(a, b);
    if (name == "machine.shift_left") return builder.CreateShl(a, b);
    if (name == "machine.shift_right")
        return has_sign ? builder.CreateAShr(a, b) : builder.CreateLShr(a, b);
    if (name == "machine.min") return builder.CreateSelect(builder.CreateFCmpOLT(a, b), a, b);
    if (name == "machine.max") return builder.CreateSelect(builder.CreateFCmpOGT(a, b), a, b);
    if (name == "machine.to_int")
        return builder.CreateFreeze(has_sign ? builder.CreateFPToSI(a, type)
                                             : builder.CreateFPToUI(a, type));
    if (name == "machine.bits") return builder.CreateBitCast(a, type);
    if (name == "machine.copysign") return builder.CreateCopySign(a, b);
    not_lowered(call);
}

Value* converted(IrBuilder& builder, Term cast, Value* value) {
    const Elem from = cast.operand().elem();
    const Elem to = cast.elem();
    llvm::Type* type = llvm_type(builder.getContext(), cast.type());
    if (to == Elem::Bool || (floats.has(from) && !floats.has(to))) not_lowered(cast);
    if (floats.has(from)) return builder.CreateFPCast(value, type);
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
    case Op::Declared: return instruction(builder, term, operands.front(), operands.back());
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
        if (operands.size() > 2 && associates(term.op(), term.elem())) not_lowered(term);
        return floats.has(term.last().elem())
                   ? on_floats(builder, term, operands)
                   : on_integers(builder, term, operands.front(), operands.back());
    }
}

}  // namespace pleat
