/* connect/commands.c: hands each command to its handler. */
#include "connect/methods.h"

#include "bind/access.h"
#include "connect/held.h"
#include "connect/sql.h"
#include "connect/stream.h"
#include "connect/udf/message.h"
#include "connect/views.h"
#include "connect/write.h"

bool run_connect_command(Request *request, const PB(Command) * command, Error *err)
{
    int kind = PB(Command_command_type_case)(command);
    switch (kind) {
    case PB(Command_command_type_sql_command):
        return command_sql(request, PB(Command_sql_command)(command), err);
    case PB(Command_command_type_create_dataframe_view):
        return command_create_view(request, PB(Command_create_dataframe_view)(command), err);
    case PB(Command_command_type_write_operation):
        return command_write(request, PB(Command_write_operation)(command), err);
    case PB(Command_command_type_write_operation_v2):
        return command_write_to(request, PB(Command_write_operation_v2)(command), err);
    case PB(Command_command_type_merge_into_table_command):
        return command_merge(request, PB(Command_merge_into_table_command)(command), err);
    case PB(Command_command_type_write_stream_operation_start):
        return access_require_owner(request->session, "start a streaming query", err) &&
               command_start_stream(request, PB(Command_write_stream_operation_start)(command),
                                    err);
    case PB(Command_command_type_streaming_query_command):
        return command_stream(request, PB(Command_streaming_query_command)(command), err);
    case PB(Command_command_type_streaming_query_manager_command):
        return command_streams(request, PB(Command_streaming_query_manager_command)(command), err);
    case PB(Command_command_type_streaming_query_listener_bus_command):
        return command_listen(request, PB(Command_streaming_query_listener_bus_command)(command),
                              err);
    case PB(Command_command_type_checkpoint_command):
        return run_checkpoint(request, PB(Command_checkpoint_command)(command), err);
    case PB(Command_command_type_remove_cached_remote_relation_command):
        return release_held(request, PB(Command_remove_cached_remote_relation_command)(command));
    case PB(Command_command_type_register_function):
    case PB(Command_command_type_register_table_function):
        return register_udf(request, command, err);
    case PB(Command_command_type_extension):
        return run_call(request, PB(Command_extension)(command), err);
    default:
        return request_refuse("Command", kind, err);
    }
}
