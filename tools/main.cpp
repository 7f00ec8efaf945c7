#include "tools/commands.h"

int main(int argc, char** argv) {
    return pleat::run_command_line("pleat",
                                   "Simplifies terms, and compiles and runs array programs.", argc,
                                   argv, [](CLI::App& app) {
                                       pleat::add_simplify_command(app);
                                       pleat::add_suggest_command(app);
                                       pleat::add_lower_command(app);
#ifdef PLEAT_HAS_BACKEND
                                       pleat::add_run_command(app);
                                       pleat::add_build_command(app);
#endif
                                   });
}
