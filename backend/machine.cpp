// LLVM's passes, and machine code.
#include <llvm/Passes/PassBuilder.h>

#include "backend/backend.h"
#include "backend/codegen_passes.h"
#include "backend/module.h"
#include "backend/odd_vectors.h"

namespace pleat {
namespace {

// Pleat has already simplified, shared and hoisted. What is left is tidying, and vectorising the
// loops that the schedule says nothing about.
constexpr const char* llvm_passes =
    "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),"
    "loop-vectorize,sroa,instcombine<no-verify-fixpoint>,simplifycfg)";

}  // namespace

void optimise(llvm::Module& module, llvm::TargetMachine& machine) {
    llvm::LoopAnalysisManager loops;
    llvm::FunctionAnalysisManager functions;
    llvm::CGSCCAnalysisManager call_graph;
    llvm::ModuleAnalysisManager modules;
    llvm::PassBuilder builder(&machine);
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(call_graph);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, call_graph, modules);
    llvm::ModulePassManager passes;
    llvm::cantFail(builder.parsePassPipeline(passes, llvm_passes));
    passes.run(module, modules);
    for (llvm::Function& each : module) pad_odd_vectors(each);
}

std::string machine_code(llvm::Module& module, llvm::TargetMachine& machine,
                         llvm::CodeGenFileType kind) {
    llvm::SmallString<0> code;
    llvm::raw_svector_ostream stream(code);
    CodegenPasses passes(machine.getTargetTriple());
    if (machine.addPassesToEmitFile(passes, stream, nullptr, kind))
        throw Error("LLVM cannot write this kind of file for the target");
    passes.run(module);
    return std::string(code);
}

std::string emit_code(const Pipeline& pipeline, Emit kind, const Target& target) {
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::TargetMachine> machine = make_machine(target);
    const std::unique_ptr<llvm::Module> module =
        make_module(context, pipeline, *machine, {.has_c_entry = true});
    optimise(*module, *machine);
    if (kind != Emit::LlvmIr)
        return machine_code(*module, *machine,
                            kind == Emit::Object ? llvm::CodeGenFileType::ObjectFile
                                                 : llvm::CodeGenFileType::AssemblyFile);
    std::string text;
    llvm::raw_string_ostream(text) << *module;
    return text;
}

}  // namespace pleat
