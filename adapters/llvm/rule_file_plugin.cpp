// libpleat_llvm.so: `-passes='pleat<FILE>'` applies a rule file, with no rebuild and no proof.
#include <llvm/Support/raw_ostream.h>

#include "adapters/llvm/plugin.h"
#include "core/dialect/interpreter.h"
#include "llvm_names.h"

namespace pleat {
namespace {

using Names = llvm_names::llvm_dialect<LlvmAdapter>;

void require_built_in(const DialectRuleset& ruleset) {
    const Dialect& dialect = *ruleset.dialect;
    if (!dialect.is_built_in)
        throw Error(ruleset.where,
                    "the plugin knows only the built-in dialect llvm, which these files hide");
    if (dialect.declarations.size() > Names::operators.size()) {
        const Declaration& added = dialect.declarations[Names::operators.size()];
        throw Error(added.where, "'" + added.name + "' has no C++ function here",
                    "it needs an adapter of your own");
    }
}

LlvmRules load(const std::string& path) try {
    if (path.empty()) throw Error("pleat<FILE> needs the name of a rule file");
    Context context;
    const DialectBook book = read_with_dialects(context, read_rule_files({path}));
    const auto rules = std::make_shared<InterpretedRules<Names>>();
    bool has_ruleset = false;
    for (const DialectRuleset& ruleset : book.rulesets) {
        if (ruleset.dialect->name != "llvm") continue;
        require_built_in(ruleset);
        has_ruleset = true;
        for (const DialectRule& rule : ruleset.rules) rules->add(rule);
    }
    if (!has_ruleset)
        throw Error({}, path + " has no ruleset in llvm",
                    "start one with: ruleset peepholes in llvm");
    return [rules](LlvmAdapter& ir, llvm::Value* node) { return (*rules)(ir, node); };
} catch (const std::exception& error) {
    // No exception may pass through LLVM, and a pipeline's parser has no other way to say why.
    llvm::errs() << error.what() << "\n";
    return nullptr;
}

}  // namespace
}  // namespace pleat

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "pleat", PLEAT_VERSION, [](llvm::PassBuilder& builder) {
                pleat::register_pass_with_parameter(builder, "pleat", pleat::load);
            }};
}
