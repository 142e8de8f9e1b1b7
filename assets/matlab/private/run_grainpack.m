function report = run_grainpack(arguments_text, extension, content)
%RUN_GRAINPACK Run a command on a temporary file with this text or these bytes, and return its JSON.
%   What the user gave travels in the file, so the shell sees none of it. Progress goes to the command window.
input_file = [tempname() extension];
output_file = [tempname() '.json'];
tidy = onCleanup(@() remove_files({input_file, output_file}));
handle = fopen(input_file, 'w');
if handle < 0
    error('grainpack:system', 'cannot write %s; check the folder for temporary files', input_file);
end
bytes = content;
if ischar(content)
    bytes = unicode2native(content, 'UTF-8');
end
written = fwrite(handle, bytes);
if fclose(handle) ~= 0 || written ~= numel(bytes)
    error('grainpack:system', 'cannot write %s; check the free space', input_file);
end

restore = without_matlab_libraries(); %#ok<NASGU>
status = system(['grainpack ' arguments_text ' ' quoted(input_file) ' --json > ' quoted(output_file)]);
handle = fopen(output_file, 'r');
bytes = [];
if handle >= 0
    bytes = fread(handle, Inf, '*uint8')';
    fclose(handle);
end
if isempty(bytes)
    error('grainpack:system', 'grainpack gave no answer (status %d); check that it is installed and on the PATH', status);
end
report = jsondecode(native2unicode(bytes, 'UTF-8'));
if status ~= 0
    kinds = {'system', 'input', 'notConverged', 'interrupted'};
    error(['grainpack:' kinds{min(status, 4)}], '%s', strrep(report.error, [input_file ': '], ''));
end
end

function restore = without_matlab_libraries()
% MATLAB puts its own libraries first for its children too, and GPU drivers need a newer libstdc++ than that.
restore = [];
original = getenv('LD_LIBRARY_PATH');
folders = strsplit(original, ':');
is_matlabs = ~cellfun(@isempty, strfind(folders, '/glnxa64'));
if any(is_matlabs)
    restore = onCleanup(@() setenv('LD_LIBRARY_PATH', original));
    setenv('LD_LIBRARY_PATH', strjoin(folders(~is_matlabs), ':'));
end
end
