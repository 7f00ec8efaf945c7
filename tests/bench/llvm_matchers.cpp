// Times three matchers over every instruction of a module: the 30 rules of examples/llvm_plugin as
// generated, the same written by hand, and those with 270 more. Each builds its replacements, which
// are then dropped, so that all three see the same IR.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>

#include <chrono>
#include <cstdio>

#include "adapters/llvm/adapter.h"
#include "few.h"
#include "many.h"

namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

bool is_wide(const Value* value) {
    const unsigned width =
        value->getType()->isIntOrIntVectorTy() ? value->getType()->getScalarSizeInBits() : 0;
    return width == 8 || width == 16 || width == 32 || width == 64;
}

template <typename A, typename B>
auto m_excess(const A& a, const B& b) {
    return m_Intrinsic<Intrinsic::usub_sat>(a, b);
}

// In the manner of InstCombine: a switch on the opcode, and then each rule in turn.
class ByHand {
public:
    explicit ByHand(Instruction& subject) : i_(&subject) {}

    Value* rewritten() {
        switch (i_->getOpcode()) {
        case Instruction::Add: return is_wide(i_) ? sum() : nullptr;
        case Instruction::Sub: return is_wide(i_) ? difference() : nullptr;
        case Instruction::Mul:
        case Instruction::UDiv: return is_wide(i_) ? scaling() : nullptr;
        case Instruction::LShr: return is_wide(i_) ? shift() : nullptr;
        case Instruction::And: return is_wide(i_) ? mask() : nullptr;
        case Instruction::ICmp: return is_wide(i_->getOperand(0)) ? comparison() : nullptr;
        case Instruction::Select:
        case Instruction::Trunc:
        case Instruction::SExt: return choice_or_cast();
        case Instruction::Call: return is_wide(i_) ? intrinsic() : nullptr;
        default: return nullptr;
        }
    }

private:
    IRBuilder<> build() const { return IRBuilder<>(i_); }
    Constant* number(const APInt& value) const { return ConstantInt::get(i_->getType(), value); }
    auto both() { return m_c_And(m_Deferred(x_), m_Deferred(y_)); }
    auto one_of() { return m_c_Xor(m_Deferred(x_), m_Deferred(y_)); }
    auto either() { return m_c_Or(m_Deferred(x_), m_Deferred(y_)); }

    Value* sum() {
        if (match(i_, m_c_Add(m_Value(x_), m_Zero()))) return x_;
        if (match(i_, m_c_Add(m_c_Add(m_Value(x_), m_APInt(c0_)), m_APInt(c1_))))
            return build().CreateAdd(x_, number(*c0_ + *c1_));
        if (match(i_, m_c_Add(m_Xor(m_Value(x_), m_Value(y_)), m_Shl(both(), m_One()))))
            return build().CreateAdd(x_, y_);
        return nullptr;
    }

    Value* difference() {
        if (match(i_, m_Sub(m_Value(x_), m_APInt(c0_))))
            return build().CreateAdd(x_, number(-*c0_));
        if (match(i_, m_Neg(m_OneUse(m_Sub(m_Value(x_), m_Value(y_))))))
            return build().CreateSub(y_, x_);
        if (match(i_, m_Sub(m_Shl(m_Or(m_Value(x_), m_Value(y_)), m_One()), one_of())))
            return build().CreateAdd(x_, y_);
        if (match(i_, m_Sub(m_Add(m_Value(x_), m_Value(y_)), m_Shl(both(), m_One()))))
            return build().CreateXor(x_, y_);
        if (match(i_, m_Sub(m_Add(m_Value(x_), m_Value(y_)), one_of())))
            return build().CreateShl(build().CreateAnd(x_, y_), 1);
        return nullptr;
    }

    Value* scaling() {
        if (match(i_, m_c_Mul(m_Value(x_), m_Power2(c0_))))
            return build().CreateShl(x_, c0_->logBase2(), "", i_->hasNoUnsignedWrap());
        if (match(i_, m_UDiv(m_Value(x_), m_Power2(c0_))))
            return build().CreateLShr(x_, c0_->logBase2());
        return nullptr;
    }

    Value* shift() {
        if (match(i_, m_LShr(m_NUWShl(m_Value(x_), m_Value(y_)), m_Deferred(y_)))) return x_;
        if (match(i_, m_LShr(m_OneUse(m_Shl(m_Value(x_), m_APInt(c0_))), m_APInt(c1_))) &&
            *c0_ == *c1_)
            return build().CreateAnd(x_, APInt::getAllOnes(c0_->getBitWidth()).lshr(*c0_));
        return nullptr;
    }

    Value* mask() {
        if (match(i_, m_c_And(m_Value(x_), m_APInt(c0_))) &&
            MaskedValueIsZero(x_, ~*c0_, {i_->getDataLayout(), i_}))
            return x_;
        if (match(i_, m_And(m_excess(m_Value(x_), m_Value(y_)),
                            m_excess(m_Deferred(y_), m_Deferred(x_)))))
            return Constant::getNullValue(i_->getType());
        return nullptr;
    }

    Value* comparison() {
        ICmpInst::Predicate p = cast<ICmpInst>(i_)->getPredicate();
        const auto no_common_bit = [&] { return build().CreateIsNull(build().CreateAnd(x_, y_)); };
        if (p == ICmpInst::ICMP_SGT &&
            match(i_, m_ICmp(p, m_NSWAdd(m_Value(x_), m_One()), m_Deferred(x_))))
            return ConstantInt::getTrue(i_->getType());
        if (p == ICmpInst::ICMP_NE && match(i_, m_c_ICmp(p, m_ZExt(m_Value(x_)), m_Zero())) &&
            x_->getType()->isIntOrIntVectorTy(1))
            return x_;
        if (p == ICmpInst::ICMP_ULT &&
            match(i_, m_ICmp(p, m_And(m_Value(x_), m_Value(y_)), either())))
            return build().CreateICmpNE(x_, y_);
        if (p != ICmpInst::ICMP_EQ) return nullptr;
        if (match(i_, m_c_ICmp(p, m_Or(m_Value(x_), m_Value(y_)), both())))
            return build().CreateICmpEQ(x_, y_);
        if (match(i_, m_c_ICmp(p, m_Or(m_Value(x_), m_Value(y_)), one_of())))
            return no_common_bit();
        if (match(i_, m_c_ICmp(p, m_Add(m_Value(x_), m_Value(y_)), either())))
            return no_common_bit();
        return nullptr;
    }

    Value* choice_or_cast() {
        ICmpInst::Predicate p{};
        if (match(i_,
                  m_Select(m_ICmp(p, m_Value(x_), m_Value(y_)), m_Deferred(x_), m_Deferred(y_))) &&
            p == ICmpInst::ICMP_ULT && is_wide(i_))
            return build().CreateBinaryIntrinsic(Intrinsic::umin, x_, y_);
        if (match(i_, m_Trunc(m_ZExt(m_Value(x_)))) && x_->getType() == i_->getType() &&
            is_wide(i_->getOperand(0)))
            return x_;
        if (match(i_, m_SExt(m_Value(x_))) && is_wide(i_) && is_wide(x_) &&
            isKnownNonNegative(x_, {i_->getDataLayout(), i_}))
            return build().CreateZExt(x_, i_->getType(), "", true);
        return nullptr;
    }

    Value* intrinsic() {
        const auto call = [&](Intrinsic::ID id) {
            return build().CreateBinaryIntrinsic(id, x_, y_);
        };
        switch (cast<CallInst>(i_)->getIntrinsicID()) {
        case Intrinsic::umax:
            return match(i_, m_c_UMax(m_Xor(m_Value(x_), m_Value(y_)), either()))
                       ? build().CreateOr(x_, y_)
                       : nullptr;
        case Intrinsic::uadd_sat:
            return match(i_, m_c_Intrinsic<Intrinsic::uadd_sat>(m_excess(m_Value(x_), m_Value(y_)),
                                                                m_Deferred(y_)))
                       ? call(Intrinsic::umax)
                       : nullptr;
        case Intrinsic::usub_sat:
            y_ = i_->getOperand(1);
            if (match(i_->getOperand(0), m_c_UMax(m_Value(x_), m_Specific(y_))))
                return call(Intrinsic::usub_sat);
            if (match(i_, m_excess(m_Value(x_), m_excess(m_Deferred(x_), m_Value(y_)))))
                return call(Intrinsic::umin);
            return match(i_, m_excess(m_Value(x_), m_c_UMin(m_Deferred(x_), m_Value(y_))))
                       ? call(Intrinsic::usub_sat)
                       : nullptr;
        case Intrinsic::cttz:
            if (!match(i_->getOperand(0), m_c_Or(m_Value(x_), m_Neg(m_Deferred(x_)))))
                return nullptr;
            return build().CreateBinaryIntrinsic(Intrinsic::cttz, x_, build().getFalse());
        default: return nullptr;
        }
    }

    Instruction* i_;
    Value* x_ = nullptr;
    Value* y_ = nullptr;
    const APInt* c0_ = nullptr;
    const APInt* c1_ = nullptr;
};

struct Timing {
    double seconds = 1e9;
    int firings = 0;
};

void time_once(Module& module, Timing& timing, auto fires) {
    timing.firings = 0;
    const auto start = std::chrono::steady_clock::now();
    for (Function& function : module) {
        for (Instruction& each : instructions(function)) {
            const Instruction* before = each.getPrevNode();
            if (!fires(each)) continue;
            timing.firings++;
            while (each.getPrevNode() != before) each.getPrevNode()->eraseFromParent();
        }
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    timing.seconds = std::min(timing.seconds, taken.count());
}

}  // namespace

int main(int argc, char** argv) {
    LLVMContext context;
    SMDiagnostic problem;
    const std::unique_ptr<Module> module =
        argc == 2 ? parseIRFile(argv[1], problem, context) : nullptr;
    if (!module) {
        std::fputs("usage: pleat-llvm-bench FILE.ll\n", stderr);
        return 2;
    }
    pleat::LlvmAdapter ir;
    const auto generated = [&](auto rules) {
        return [&ir, rules](Instruction& each) {
            ir.start(each);
            return rules(ir, &each).has_value();
        };
    };
    Timing hand;
    Timing thirty;
    Timing tenfold;
    for (int round = 0; round < 200; round++) {
        time_once(*module, hand,
                  [](Instruction& each) { return ByHand(each).rewritten() != nullptr; });
        time_once(*module, thirty, generated(few::AllRulesets()));
        time_once(*module, tenfold, generated(many::AllRulesets()));
    }
    std::printf(
        "%u instructions; generated: %.0f us, %d firings, %.2f of the time by hand, with %d "
        "firings; "
        "300 rules: %d firings, %.2f times as long as 30\n",
        module->getInstructionCount(), thirty.seconds * 1e6, thirty.firings,
        thirty.seconds / hand.seconds, hand.firings, tenfold.firings,
        tenfold.seconds / thirty.seconds);
}
