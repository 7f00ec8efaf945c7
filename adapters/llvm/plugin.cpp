#include "adapters/llvm/plugin.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Transforms/Utils/Local.h>

#include <deque>
#include <map>

namespace pleat {
namespace {

// Proved rules terminate, but a file that is only tried may not.
constexpr size_t steps_at_least = 1000;
constexpr size_t steps_per_instruction = 20;
constexpr size_t steps_named = 200;
constexpr int levels_revisited = 8;

class FunctionRewriter {
public:
    FunctionRewriter(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                     const char* name, const LlvmRules& rules)
        : function_(function),
          name_(name),
          rules_(rules),
          dominators_(analyses.getResult<llvm::DominatorTreeAnalysis>(function)),
          remarks_(analyses.getResult<llvm::OptimizationRemarkEmitterAnalysis>(function)),
          adapter_(&analyses.getResult<llvm::AssumptionAnalysis>(function), &dominators_) {}

    // Whether any rule fired. Operands are visited before their users.
    bool run() {
        for (const llvm::DomTreeNode* block : llvm::depth_first(dominators_.getRootNode())) {
            for (llvm::Instruction& each : *block->getBlock()) push(&each);
        }
        const size_t budget = steps_at_least + steps_per_instruction * queue_.size();
        size_t steps = 0;
        llvm::SmallSetVector<llvm::StringRef, 8> last_rules;
        for (; !queue_.empty() && steps < budget; queue_.pop_front()) {
            llvm::Instruction* next = queue_.front();
            if (!waiting_.erase(next)) continue;
            adapter_.start(*next);
            const auto rewritten = rules_(adapter_, next);
            if (!rewritten) continue;
            replace(*next, *rewritten);
            if (++steps + steps_named > budget) last_rules.insert(rewritten->rule);
        }
        if (steps == budget) {
            const std::string message = llvm::formatv(
                "{0}: the rules did not stop in '{1}' within {2} steps; at fault: {3}", name_,
                function_.getName(), budget, llvm::join(last_rules, ", "));
            function_.getContext().diagnose(llvm::DiagnosticInfoOptimizationFailure(
                function_, function_.getSubprogram(), message));
        }
        return steps > 0;
    }

private:
    // In a block that never runs, an instruction may be its own operand.
    void push(llvm::Value* value) {
        if (LlvmAdapter::op(value) == LlvmAdapter::Op::Other) return;
        auto* instruction = llvm::cast<llvm::Instruction>(value);
        if (dominators_.isReachableFromEntry(instruction->getParent()) &&
            waiting_.insert(instruction).second)
            queue_.push_back(instruction);
    }

    // A pattern may see a change from some way above it.
    void push_users(llvm::Value* value, int levels = levels_revisited) {
        for (llvm::User* user : value->users()) {
            const size_t before = queue_.size();
            push(user);
            if (queue_.size() > before && levels > 1) push_users(user, levels - 1);
        }
    }

    void replace(llvm::Instruction& old, const Rewritten<llvm::Value*>& rewritten) {
        llvm::Value* replacement = rewritten.replacement;
        const llvm::StringRef rule = rewritten.rule;
        remarks_.emit([&] {
            return llvm::OptimizationRemark(name_, rule, &old)
                   << "rule " << llvm::ore::NV("Rule", rule) << " fired";
        });
        llvm::SmallVector<llvm::WeakTrackingVH> suspects;
        for (llvm::Instruction* each : adapter_.made()) {
            if (each == replacement) each->takeName(&old);
            push(each);
            suspects.emplace_back(each);
        }
        push_users(&old);
        old.replaceAllUsesWith(replacement);
        suspects.emplace_back(&old);
        llvm::SmallVector<llvm::WeakVH> less_used;
        llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(
            suspects, nullptr, nullptr, [&](llvm::Value* dead) {
                waiting_.erase(dead);
                for (llvm::Value* operand : llvm::cast<llvm::User>(dead)->operands())
                    less_used.emplace_back(operand);
            });
        for (llvm::Value* each : less_used) {
            if (llvm::isa_and_nonnull<llvm::Instruction, llvm::Argument>(each) && each->hasOneUse())
                push_users(each);
        }
    }

    llvm::Function& function_;
    const char* name_;
    const LlvmRules& rules_;
    const llvm::DominatorTree& dominators_;
    llvm::OptimizationRemarkEmitter& remarks_;
    LlvmAdapter adapter_;
    std::deque<llvm::Instruction*> queue_;  // Only those that are also in `waiting_` are alive.
    llvm::DenseSet<llvm::Value*> waiting_;
};

struct RulesPass : llvm::PassInfoMixin<RulesPass> {
    const char* pass_name;
    LlvmRules rules;

    llvm::PreservedAnalyses run(llvm::Function& function,
                                llvm::FunctionAnalysisManager& analyses) const {
        if (!FunctionRewriter(function, analyses, pass_name, rules).run())
            return llvm::PreservedAnalyses::all();
        llvm::PreservedAnalyses preserved;
        preserved.preserveSet<llvm::CFGAnalyses>();
        return preserved;
    }
};

// The pass may stand wherever one of LLVM's own function passes may.
void register_words(llvm::PassBuilder& builder, const char* name,
                    const std::function<LlvmRules(llvm::StringRef)>& rules_for) {
    using Inner = llvm::ArrayRef<llvm::PassBuilder::PipelineElement>;
    // LLVM asks several times about one word, and a bad file is to be reported once.
    const auto known = std::make_shared<std::map<std::string, LlvmRules>>();
    const auto add = [=](llvm::StringRef word, llvm::FunctionPassManager& passes, Inner inner) {
        const auto [entry, is_new] = known->try_emplace(word.str());
        if (is_new) entry->second = rules_for(word);
        if (!entry->second || !inner.empty()) return false;
        passes.addPass(RulesPass{{}, name, entry->second});
        return true;
    };
    builder.registerPipelineParsingCallback(add);
    builder.registerPipelineParsingCallback(
        [add](llvm::StringRef word, llvm::ModulePassManager& passes, Inner inner) {
            llvm::FunctionPassManager each_function;
            if (!add(word, each_function, inner)) return false;
            passes.addPass(llvm::createModuleToFunctionPassAdaptor(std::move(each_function)));
            return true;
        });
}

}  // namespace

void register_pass(llvm::PassBuilder& builder, const char* name, const LlvmRules& rules) {
    register_words(builder, name,
                   [=](llvm::StringRef word) { return word == name ? rules : nullptr; });
    builder.registerPeepholeEPCallback(
        [=](llvm::FunctionPassManager& passes, llvm::OptimizationLevel) {
            passes.addPass(RulesPass{{}, name, rules});
        });
}

void register_pass_with_parameter(llvm::PassBuilder& builder, const char* name,
                                  const std::function<LlvmRules(const std::string&)>& load) {
    register_words(builder, name, [=](llvm::StringRef word) {
        const bool is_ours =
            word.consume_front(name) && word.consume_front("<") && word.consume_back(">");
        return is_ours ? load(word.str()) : nullptr;
    });
}

}  // namespace pleat
