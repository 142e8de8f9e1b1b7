function [file, other_files] = pack(varargin)
%PACK Make a jammed packing with grainpack, which must be on the PATH.
%   pack(N, K, D, G, M, P_target, seed, plotit, x_mult, y_mult, z_mult, calc_eig, save_path, options)
%
%   Arguments that are missing or [] default to
%   100, 100, 1, 1.4, 1, 1e-4, 1, false, 1, 1, 0, false and './junkyard'.
%   z_mult ~= 0 selects 3D. x_mult and y_mult tile the result. save_path is a folder.
%
%   options is a struct with any of hertzian, flagFrictionOn, scalFricCoef (0.5), scalTangentialK (Kt/K, 1/3),
%   scalGammaNormal, scalGammaTangential and saveFrictionalState, and of backend ('auto', 'gpu' or 'cpu'), threads (all)
%   and protocol ('verlet', 'quench' or 'anneal').
%
%   [file, other_files] = pack(...) returns the result's name, and a cell array with those of the sidecar and tiling.
%   As in GranE, the default protocol is damped dynamics, and the modes leave out the prestress.

defaults = {'N', 100; 'K', 100; 'D', 1; 'G', 1.4; 'M', 1; 'P_target', 1e-4; 'seed', 1; 'plotit', false; ...
    'x_mult', 1; 'y_mult', 1; 'z_mult', 0; 'calc_eig', false; 'save_path', './junkyard'; 'options', struct()};
if nargin > size(defaults, 1)
    error('grainpack:input', 'pack takes at most %d arguments', size(defaults, 1));
end
is_given = find(~cellfun(@isempty, varargin));
defaults(is_given, 2) = varargin(is_given);
given = cell2struct(defaults(:, 2), defaults(:, 1));
options = with_defaults(given.options);
number = @(group, name) checked_number(name, group.(name));
text = @(value) sprintf('%.17g', value);
switches = {'false', 'true'};
is_on = @(group, name) switches{1 + (number(group, name) ~= 0)};

lines = {['protocol = ' toml_text('protocol', options.protocol)], ['backend = ' toml_text('backend', options.backend)], ...
    'unstressed = true', ['out = ' toml_text('save_path', full_path(given.save_path))], ...
    ['dim = ' text(2 + (number(given, 'z_mult') ~= 0))], ['plot = ' is_on(given, 'plotit')], ...
    ['eig = ' is_on(given, 'calc_eig')]};
keys = {'n', 'N'; 'stiffness', 'K'; 'diameter', 'D'; 'size_ratio', 'G'; 'mass', 'M'; 'pressure', 'P_target'};
for row = 1:size(keys, 1)
    lines{end + 1} = sprintf('%s = %.17e', keys{row, 1}, number(given, keys{row, 2}));
end
lines{end + 1} = sprintf('seed = %d', checked_count('seed', given.seed, 0));
copies = [checked_count('x_mult', given.x_mult, 1), checked_count('y_mult', given.y_mult, 1)];
if prod(copies) > 1
    lines{end + 1} = sprintf('tile = [%d, %d]', copies);
end
if ~isempty(options.threads)
    lines{end + 1} = sprintf('threads = %d', checked_count('threads', options.threads, 1));
end
if number(options, 'hertzian')
    lines{end + 1} = 'law = "hertz"';
end
lines{end + 1} = sprintf('gamma_normal = %.17e', number(options, 'scalGammaNormal'));
if number(options, 'flagFrictionOn')
    lines{end + 1} = sprintf('friction = %.17e', number(options, 'scalFricCoef'));
    lines{end + 1} = sprintf('kt_ratio = %.17e', number(options, 'scalTangentialK'));
    lines{end + 1} = sprintf('gamma_tangential = %.17e', number(options, 'scalGammaTangential'));
end
lines{end + 1} = ['save_friction_state = ' is_on(options, 'saveFrictionalState')];

report = run_grainpack('pack --config', '.toml', sprintf('%s\n', lines{:}));
% A bare call prints no ans.
if nargout > 0
    file = report.file;
    other_files = {};
    if ~isempty(report.other_files)
        other_files = report.other_files;
    end
end
end

function options = with_defaults(given)
options = struct('hertzian', false, 'flagFrictionOn', false, 'scalFricCoef', 0.5, 'scalTangentialK', 1 / 3, ...
    'scalGammaNormal', 0, 'scalGammaTangential', 0, 'saveFrictionalState', false, ...
    'backend', 'auto', 'threads', [], 'protocol', 'verlet');
if ~isstruct(given) || ~isscalar(given)
    error('grainpack:input', 'options must be one struct');
end
names = fieldnames(given);
for index = 1:numel(names)
    if ~isfield(options, names{index})
        error('grainpack:input', 'options.%s is unknown; choose among %s', names{index}, ...
            strjoin(fieldnames(options)', ', '));
    end
    if ~isempty(given.(names{index}))
        options.(names{index}) = given.(names{index});
    end
end
end

function count = checked_count(name, value, least)
count = checked_number(name, value);
if count < least || count ~= floor(count)
    error('grainpack:input', '%s must be a whole number, %d or above', name, least);
end
end

function text = checked_text(name, text)
if isa(text, 'string') && isscalar(text)
    text = char(text);
end
if ~ischar(text) || size(text, 1) ~= 1 || any(double(text) < 32 & double(text) >= 0)
    error('grainpack:input', '%s must be one line of text', name);
end
end

function path = full_path(path)
path = checked_text('save_path', path);
% No shell sees the path, so none would expand this.
if ~ispc() && (strcmp(path, '~') || strncmp(path, '~/', 2))
    path = [getenv('HOME') path(2:end)];
end
% The shell of Windows cannot start in a network folder, and starts in another.
if ispc() && strncmp(pwd(), '\\', 2) && isempty(regexp(path, '^([\\/]|[A-Za-z]:)', 'once'))
    path = fullfile(pwd(), path);
end
end

function quoted = toml_text(name, text)
quoted = ['"' strrep(strrep(checked_text(name, text), '\', '\\'), '"', '\"') '"'];
end
