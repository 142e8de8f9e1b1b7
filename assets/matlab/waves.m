function [results, displacements, backbone] = waves(file, omega, gamma, options)
%WAVES Measure sound along x in a packing with grainpack, which must be on the PATH.
%   [results, displacements, backbone] = waves(file, omega, gamma, options)
%
%   Every angular frequency in omega is solved with every contact dashpot in gamma, a mass per time.
%   results has a column for each figure, such as omega, gamma, attenuation, wavenumber and speed.
%   displacements has a complex column for each wave, over the freedoms of the grains in backbone.
%   options may hold polarization ('x'), far_end ('absorbing'), walls, unstressed (true, as in GranE),
%   damping_tangential, min_contacts, stiffness and threads.

if nargin < 3 || ~ischar(file)
    error('grainpack:input', 'waves needs the name of a file, omega and gamma');
end
if nargin < 4 || isempty(options)
    options = struct();
end
if ~isstruct(options)
    error('grainpack:input', 'options must be a struct');
end
flags = ['waves --omega=' listed('omega', omega) ' --damping=' listed('gamma', gamma)];
if ~isfield(options, 'unstressed') || checked_number('unstressed', options.unstressed)
    flags = [flags ' --unstressed'];
end
names = setdiff(fieldnames(options), {'unstressed'});
for index = 1:numel(names)
    flags = [flags ' --' strrep(names{index}, '_', '-') '=' option_text(names{index}, options.(names{index}))]; %#ok<AGROW>
end

handle = fopen(file, 'r');
if handle < 0
    error('grainpack:input', 'cannot read %s; check the path', file);
end
bytes = fread(handle, Inf, '*uint8');
fclose(handle);
saved_file = [tempname() '.mat'];
tidy = onCleanup(@() remove_files({saved_file}));
if nargout > 1
    flags = [flags ' -o ' quoted(saved_file)];
end
report = run_grainpack(flags, regexp(file, '(\.[A-Za-z0-9]+)?(\.gz)?$', 'match', 'once'), bytes);

results = struct();
names = setdiff(fieldnames(report.results), {'profile', 'warnings'});
for index = 1:numel(names)
    values = {report.results.(names{index})}';
    values(cellfun(@isempty, values)) = {NaN};
    results.(names{index}) = cell2mat(values);
end
if nargout > 1
    saved = load(saved_file);
    displacements = saved.matDisplacements;
    backbone = saved.vecBackbone;
end
end

function text = listed(name, values)
if ~isnumeric(values) || ~isreal(values) || isempty(values) || ~all(isfinite(values(:)))
    error('grainpack:input', '%s must hold finite real numbers', name);
end
text = sprintf('%.17g,', values);
text = text(1:end - 1);
end

function text = option_text(name, value)
% Only letters and numbers reach the shell.
if any(strcmp(name, {'damping_tangential', 'min_contacts', 'stiffness', 'threads'}))
    text = sprintf('%.17g', checked_number(name, value));
elseif ~any(strcmp(name, {'polarization', 'far_end', 'walls'}))
    error('grainpack:input', 'there is no option %s; help waves lists them', name);
elseif ischar(value) && isrow(value) && all(ismember(value, ['a':'z' ',']))
    text = value;
else
    error('grainpack:input', '%s must be a word in lower case', name);
end
end
