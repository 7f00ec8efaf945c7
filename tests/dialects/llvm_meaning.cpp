// The llvm dialect and its adapter against LLVM's constant folder.
#include <doctest/doctest.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <pleat/dialect.h>

#include <cstdlib>

#include "adapters/llvm/adapter.h"
#include "llvm_tested.h"

namespace pleat {
namespace {

using Names = llvm_tested::llvm_dialect<LlvmAdapter>;
using LlvmOp = LlvmAdapter::Op;

unsigned width_of(std::string_view type) {
    return type == "i1" ? 1 : (type == "i8" ? 8 : (type[1] - '0') * 10 + type[2] - '0');
}

// The folder ignores flags, so these go by LLVM's own arithmetic.
bool breaks_flag(LlvmOp op, unsigned flags, const llvm::APInt& a, const llvm::APInt& b,
                 unsigned width) {
    using Checked = llvm::APInt (llvm::APInt::*)(const llvm::APInt&, bool&) const;
    const auto wraps = [&](Checked as_unsigned, Checked as_signed) {
        bool unsigned_wraps = false;
        bool signed_wraps = false;
        std::ignore = (a.*as_unsigned)(b, unsigned_wraps);
        std::ignore = (a.*as_signed)(b, signed_wraps);
        return ((flags & LlvmAdapter::Nuw) != 0 && unsigned_wraps) ||
               ((flags & LlvmAdapter::Nsw) != 0 && signed_wraps);
    };
    switch (flags == 0 ? LlvmOp::Other : op) {
    case LlvmOp::Add: return wraps(&llvm::APInt::uadd_ov, &llvm::APInt::sadd_ov);
    case LlvmOp::Sub: return wraps(&llvm::APInt::usub_ov, &llvm::APInt::ssub_ov);
    case LlvmOp::Mul: return wraps(&llvm::APInt::umul_ov, &llvm::APInt::smul_ov);
    case LlvmOp::Shl: return wraps(&llvm::APInt::ushl_ov, &llvm::APInt::sshl_ov);
    case LlvmOp::Udiv: return !a.urem(b).isZero();
    case LlvmOp::Sdiv: return !a.srem(b).isZero();
    case LlvmOp::Lshr:
    case LlvmOp::Ashr: return b.ugt(a.countr_zero());
    case LlvmOp::Or: return a.intersects(b);
    case LlvmOp::Zext: return a.isNegative();
    case LlvmOp::Trunc:
        return ((flags & LlvmAdapter::Nuw) != 0 && !a.isIntN(width)) ||
               ((flags & LlvmAdapter::Nsw) != 0 && !a.isSignedIntN(width));
    default: return false;
    }
}

class Folder {
public:
    Folder() {
        auto* function =
            llvm::Function::Create(llvm::FunctionType::get(llvm::Type::getVoidTy(context_), false),
                                   llvm::Function::ExternalLinkage, "f", module_);
        auto* block = llvm::BasicBlock::Create(context_, "", function);
        place_ = new llvm::FreezeInst(llvm::ConstantInt::getTrue(context_), "", block);
    }

    // The adapter makes the instruction, reads it back, and has LLVM fold it.
    Folded fold(const Operation& operation) {
        if (operation.name.data() != last_name_)
            op_ =
                std::ranges::find(Names::operators, operation.name, &OperatorRow<LlvmAdapter>::name)
                    ->op;
        last_name_ = operation.name.data();
        flags_ = 0;
        for (const auto& [name, mask] : Names::flags)
            flags_ |= std::ranges::count(operation.flags, name) * mask;
        llvm::SmallVector<llvm::Value*> operands;
        for (const Operation::Operand& each : operation.operands) {
            llvm::Type* type = llvm::Type::getIntNTy(context_, width_of(each.type));
            operands.push_back(each.is_poison ? llvm::PoisonValue::get(type)
                                              : llvm::ConstantInt::get(type, each.bits));
        }
        adapter_.start(*place_);
        llvm::Value* result =
            adapter_.make(op_, static_cast<LlvmAdapter::Type>(width_of(operation.type)),
                          {operands.data(), operands.size()}, flags_);
        llvm::Instruction* made = adapter_.made().front();
        misread += LlvmAdapter::op(made) != op_ || LlvmAdapter::flags(made) != flags_ ? 1 : 0;
        const std::optional<uint64_t> bits = LlvmAdapter::constant(result);
        const bool is_poison = llvm::isa<llvm::PoisonValue>(result);
        made->eraseFromParent();
        return bits ? Folded::value(*bits) : (is_poison ? Folded::poison() : Folded::declined());
    }

    // With what the folder does not tell: that a flag is broken, that a bad division is worse than
    // poison, and the saturating shifts.
    Folded fold_exactly(const Operation& operation) {
        const Folded folded = fold(operation);
        const auto value = [](const Operation::Operand& each) {
            return llvm::APInt(width_of(each.type), each.bits);
        };
        const llvm::APInt a = value(operation.operands.front());
        const llvm::APInt b = value(operation.operands.back());
        const bool is_signed = op_ == LlvmOp::Sdiv || op_ == LlvmOp::Srem;
        if ((is_signed || op_ == LlvmOp::Udiv || op_ == LlvmOp::Urem) &&
            (b.isZero() || (is_signed && a.isMinSignedValue() && b.isAllOnes())))
            return Folded::undefined();
        if (op_ == LlvmOp::UshlSat || op_ == LlvmOp::SshlSat) {
            if (b.uge(a.getBitWidth())) return Folded::poison();
            return Folded::value(
                (op_ == LlvmOp::UshlSat ? a.ushl_sat(b) : a.sshl_sat(b)).getZExtValue());
        }
        return breaks_flag(op_, flags_, a, b, width_of(operation.type)) ? Folded::poison() : folded;
    }

    int misread = 0;

private:
    llvm::LLVMContext context_;
    llvm::Module module_{"folder", context_};
    llvm::Instruction* place_;
    LlvmAdapter adapter_;
    const char* last_name_ = nullptr;
    LlvmOp op_ = LlvmOp::Other;
    unsigned flags_ = 0;
};

void require_agreement(const DialectTestReport& report, const std::vector<std::string>& untested) {
    for (const std::string& each : report.disagreements) FAIL_CHECK(each);
    CHECK(report.untested == untested);
    MESSAGE(report.compared << " cases");
}

TEST_CASE("the llvm dialect says exactly what LLVM computes, on every pair of bytes") {
    Folder folder;
    // PLEAT_CASES=16777216 also gives the funnel shifts every triple.
    const char* cases = std::getenv("PLEAT_CASES");
    const uint64_t most = std::max<uint64_t>(1 << 17, cases != nullptr ? std::stoull(cases) : 0);
    require_agreement(
        test_dialect("llvm", {}, [&](const Operation& each) { return folder.fold_exactly(each); },
                     {.most_enumerated = most, .random_cases = 500}),
        {});
    CHECK(folder.misread == 0);
}

TEST_CASE("LLVM's folder refines the llvm dialect on poison") {
    Folder folder;
    require_agreement(
        test_dialect("llvm", {}, [&](const Operation& each) { return folder.fold(each); },
                     {.allows_refinement = true,
                      .has_poison_operands = true,
                      .most_enumerated = 0,
                      .random_cases = 0}),
        {"ushl.sat", "sshl.sat"});
}

}  // namespace
}  // namespace pleat
