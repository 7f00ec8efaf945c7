#include "backend/backend.h"
#include "core/compile/simplify.h"
#include "core/elaborate/program.h"
#include "core/ir/strides.h"
#include "core/support/files.h"
#include "tools/commands.h"
#include "tools/lowering.h"

namespace pleat {
namespace {

struct Options : LoweringOptions {
    std::string output;
    Target target;
    bool is_strided = false;
    std::string emit = "object";
};

void build(const Options& options) {
    const Emit kind = options.emit == "object"
                          ? Emit::Object
                          : (options.emit == "asm" ? Emit::Assembly : Emit::LlvmIr);
    const std::filesystem::path header =
        std::filesystem::path(options.output).replace_extension(".h");
    if (kind == Emit::Object && (options.output.empty() || header == options.output))
        throw CLI::ValidationError("--output", "name the object file, as in -o blur.o");
    Context context;
    declare_operators(context);
    Compilation compilation(parse_pipeline(context, read_source(options.file)));
    if (options.is_strided) {
        take_strides(compilation.pipeline);
        compilation.pipeline.name += "_strided";
    }
    check_c_symbol(compilation.pipeline);
    const std::string declaration = kind == Emit::Object ? c_header(compilation.pipeline) : "";
    compilation.target = traits_of(options.target);
    options.run(compilation, options.passes_from(compilation.pipeline.level));

    const std::string code = emit_code(compilation.pipeline, kind, options.target);
    if (options.output.empty()) {
        std::cout << code;
        return;
    }
    write_file(options.output, code);
    if (kind == Emit::Object) write_file(header, declaration);
}

}  // namespace

void add_build_command(CLI::App& app) {
    const auto options = std::make_shared<Options>();
    CLI::App* command =
        app.add_subcommand("build", "Write an object file, and a C header beside it");
    command->footer(
        "Examples:\n  pleat build blur.pleat -o blur.o\n  pleat build blur.pleat --target "
        "aarch64-linux-gnu --emit asm\n  pleat build blur.pleat --cpu x86-64-v3 --strided -o "
        "blur.o");
    options->add_to(*command);
    command->add_option("-o,--output", options->output,
                        "The file to write; text goes to standard output without it");
    command->add_option("--target", options->target.triple,
                        "A target triple (default: this machine, with all of its instructions)");
    command->add_option(
        "--cpu", options->target.cpu,
        "A processor or native, then any features, as in x86-64-v3 or haswell,-fma");
    command->add_flag("--strided", options->is_strided,
                      "Write NAME_strided, which also takes the strides of arrays");
    command->add_option("--emit", options->emit, "What to write")
        ->check(CLI::IsMember({"object", "llvm", "asm"}))
        ->capture_default_str();
    command->callback([options] { build(*options); });
}

}  // namespace pleat
