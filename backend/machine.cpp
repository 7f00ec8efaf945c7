// Targets, LLVM's passes, and machine code.
#include <fmt/format.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include <mutex>

#include "backend/backend.h"
#include "backend/codegen_passes.h"
#include "backend/module.h"

namespace pleat {
namespace {

// Pleat has already simplified, shared and hoisted. What is left is tidying, and vectorising the
// loops that the schedule says nothing about.
constexpr const char* llvm_passes =
    "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),"
    "loop-vectorize,sroa,instcombine<no-verify-fixpoint>,simplifycfg)";

bool is_supported(const llvm::Triple& triple) {
    const bool has_short_pointers =
        triple.isX32() || triple.isOSNaCl() || triple.getEnvironment() == llvm::Triple::GNUILP32;
    if (!triple.isArch64Bit() || !triple.isLittleEndian() || has_short_pointers) return false;
    if (triple.isRISCV()) return triple.isOSBinFormatELF();
    if (!triple.isX86() && !triple.isAArch64()) return false;
    if (triple.isOSBinFormatCOFF()) return triple.isOSWindows() || triple.isUEFI();
    return triple.isOSBinFormatELF() || triple.isOSBinFormatMachO();
}

}  // namespace

std::unique_ptr<llvm::TargetMachine> make_machine(const std::string& triple) {
    static std::once_flag registered;
    std::call_once(registered, [] {
        llvm::InitializeAllTargetInfos();
        llvm::InitializeAllTargets();
        llvm::InitializeAllTargetMCs();
        llvm::InitializeAllAsmPrinters();
    });
    const llvm::Triple parsed(
        llvm::Triple::normalize(triple.empty() ? llvm::sys::getProcessTriple() : triple));
    std::string problem;
    const llvm::Target* target = llvm::TargetRegistry::lookupTarget(parsed.str(), problem);
    if (target == nullptr || !is_supported(parsed)) {
        throw Error({}, fmt::format("cannot make code for the target '{}'", parsed.str()),
                    "the targets are x86_64, aarch64 and riscv64, as in aarch64-linux-gnu, with "
                    "64-bit pointers and the system's own kind of object file");
    }
    llvm::SubtargetFeatures features;
    if (triple.empty()) {
        for (const auto& feature : llvm::sys::getHostCPUFeatures())
            features.AddFeature(feature.first(), feature.second);
    }
    if (!triple.empty() && parsed.isRISCV()) features = llvm::SubtargetFeatures("+m,+a,+f,+d,+c");
    llvm::TargetOptions options;
    options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
    return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
        parsed.str(), triple.empty() ? llvm::sys::getHostCPUName() : "", features.getString(),
        options, llvm::Reloc::PIC_, std::nullopt, llvm::CodeGenOptLevel::Default));
}

Registers registers_of(const std::string& triple) {
    const std::unique_ptr<llvm::TargetMachine> machine = make_machine(triple);
    if (!machine->getTargetTriple().isX86()) return {32, 16};
    const llvm::MCSubtargetInfo& features = *machine->getMCSubtargetInfo();
    if (features.checkFeatures("+avx512f")) return {32, 64};
    return {16, features.checkFeatures("+avx") ? 32 : 16, features.checkFeatures("+fma")};
}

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

std::string emit_code(const Pipeline& pipeline, Emit kind, const std::string& triple) {
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::TargetMachine> machine = make_machine(triple);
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
